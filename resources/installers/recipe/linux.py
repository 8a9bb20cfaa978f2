"""The Linux archive."""

import shutil
from pathlib import Path

from build_ext import ROOT, Toolchain, compile_core
from recipe.libraries import check_glibc
from recipe.target import HERE, LINUX, run


def complete(folder: Path) -> None:
    """Add the C core, compiled against the oldest glibc, and the launcher with its desktop files."""
    toolchain = Toolchain(
        compiler=(LINUX.tool("gcc"),),
        python_include=LINUX.prefix / "include" / "python3.11",
        # conda's own specs would have the core look for its libraries in a folder of this machine.
        link_flags=("-s", "-specs=builtin.specs"),
    )
    compile_core(toolchain, folder / "runtime" / LINUX.packages / "desktop_app" / "core" / "_native.abi3.so")
    shutil.copytree(HERE / "linux", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "resources" / "icon.svg", folder / "share" / "polyclinic.svg")
    check_glibc(folder)


def pack(folder: Path, archive: Path, quick: bool) -> None:
    xz = "xz --threads=0 " + ("-0" if quick else "--x86 --lzma2=preset=4,dict=16MiB")
    plain = ("--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=rX")
    run("tar", "--create", f"--file={archive}", f"--use-compress-program={xz}", *plain, folder.name, cwd=folder.parent)
