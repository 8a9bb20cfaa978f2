"""Write an offline installer and its checksum to dist/."""

import argparse
import hashlib
import os
import shutil
from pathlib import Path

from build_ext import PACKAGE, copy_bundled
from desktop_app import __version__
from recipe import linux, windows
from recipe.licences import write_licences
from recipe.runtime import byte_compile, prepared_runtime, remove
from recipe.target import CACHE, DIST, LINUX, WINDOWS, Target

MOST_MEGABYTES = 130
SYSTEMS = {"windows": (WINDOWS, windows), "linux": (LINUX, linux)}


def stage(target: Target) -> Path:
    """A folder with the runtime, the licences and the program's portable files."""
    folder = CACHE / target.name / f"polyclinic-{__version__}"
    runtime = folder / "runtime"
    remove(folder)
    shutil.copytree(prepared_runtime(target), runtime, symlinks=True, copy_function=os.link)
    write_licences(target, runtime, folder / "licences")
    package = runtime / target.packages / PACKAGE.name
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__", "bundled", "*.so", "*.pyd"))
    copy_bundled(package)
    byte_compile(package, runtime)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="build", description=__doc__)
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("--quick", action="store_true", help="compress lightly and allow any size, for a trial")
    options = parser.parse_args()
    target, system = SYSTEMS[options.system]
    installer = target.installer
    checksum = installer.with_name(installer.name + ".sha256")
    DIST.mkdir(exist_ok=True)
    remove(installer, checksum)

    folder = stage(target)
    print("Compiling", flush=True)
    system.complete(folder)
    print("Compressing", flush=True)
    packed = folder.with_name(installer.name)
    system.pack(folder, packed, options.quick)
    megabytes = packed.stat().st_size / 1e6
    if megabytes > MOST_MEGABYTES and not options.quick:
        raise SystemExit(f"{packed} is {megabytes:.0f} MB, and the limit is {MOST_MEGABYTES}.")
    shutil.move(packed, installer)
    checksum.write_text(f"{hashlib.sha256(installer.read_bytes()).hexdigest()}  {installer.name}\n")
    print(f"{installer}: {megabytes:.1f} MB")


main()
