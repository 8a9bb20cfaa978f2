# Sourced by `build` and `check`: fetches the pinned tools into build/installers/, once, and puts them on the PATH.
here=$(dirname "$(readlink -f "$0")")
root=$(readlink -f "$here/../..")
mkdir -p "$root/build/installers"
cache=$(readlink -f "$root/build/installers")

if [ "$(uname -sm)" != "Linux x86_64" ] || ! command -v micromamba >/dev/null; then
    echo "The installers are built on x86-64 Debian with micromamba on the PATH: see docs/installation.md." >&2
    exit 1
fi

export MAMBA_ROOT_PREFIX="$cache/mamba" PATH="$cache/tools/bin:$PATH" PYTHONPATH="$root:$here" PYTHONNOUSERSITE=1
export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1

need_debian_packages() {
    if ! dpkg --status "$@" >/dev/null 2>&1; then
        apt-get update
        apt-get install --yes --no-install-recommends "$@"
    fi
}

pins=$(cat "$here/pins/tools.txt" "$here/tools.sh" "$root/requirements.txt" | sha256sum)
if [ "$pins" != "$(cat "$cache/tools/pins" 2>/dev/null)" ]; then
    echo "Fetching the tools"
    rm -rf "$cache/tools"
    micromamba create --quiet --yes --override-channels --channel conda-forge \
        --prefix "$cache/tools" --file "$here/pins/tools.txt"
    "$cache/tools/bin/python" -m pip install --quiet --constraint "$root/requirements.txt" \
        cffi hatchling pillow pytest xlsxwriter
    echo "$pins" >"$cache/tools/pins"
fi
