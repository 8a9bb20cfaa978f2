"""The Windows installer."""

import shutil
from pathlib import Path

from PIL import Image

from build_ext import ROOT, Toolchain, compile_core
from desktop_app import __version__
from recipe.target import HERE, WINDOWS, run

SOURCES = HERE / "windows"
ICON_SIZES = (16, 20, 24, 32, 40, 48, 64, 256)


def complete(folder: Path) -> None:
    """Add the C core, and the launchers of the window and of the command line."""
    runtime, prefix = folder / "runtime", WINDOWS.prefix
    toolchain = Toolchain(
        compiler=(WINDOWS.tool("gcc-win32"),),
        python_include=prefix / "include",
        windows=True,
        # OpenMP as a DLL: threadpoolctl cannot find a static one, and parallel folds would each use every core.
        link_flags=("-s", str(prefix / "libs" / "python3.lib"), "-l:libgomp.dll.a"),
    )
    compile_core(toolchain, runtime / WINDOWS.packages / "desktop_app" / "core" / "_native.pyd")
    shutil.copy(SOURCES / "command_path.py", runtime)
    # With this file Python takes no folder from the registry, the environment or the working directory.
    (runtime / "python311._pth").write_text("\n".join((WINDOWS.standard_library, WINDOWS.extensions, WINDOWS.packages)))

    resources = _compile_resources(folder.parent)
    (folder / "bin").mkdir()
    flags = ("-std=c11", "-Os", "-Wall", "-Wextra", "-Werror", "-s", "-municode", SOURCES / "launcher.c", resources)
    toolchain.run(*flags, "-mwindows", "-DWINDOWED", "-o", folder / "Polyclinic.exe")
    toolchain.run(*flags, "-o", folder / "bin" / "polyclinic.exe")


def pack(folder: Path, installer: Path, quick: bool) -> None:
    names = {"VERSION": __version__, "FILES": folder, "ICON": folder.with_name("icon.ico"), "OUTPUT": installer}
    names["COMPRESSION"] = "SetCompress off" if quick else "SetCompressor /SOLID lzma"
    run("makensis", "-V2", "-WX", *(f"-D{name}={value}" for name, value in names.items()), SOURCES / "installer.nsi")


def _compile_resources(scratch: Path) -> Path:
    """The launchers' icon, version and manifest."""
    run("resvg", "--quiet", ROOT / "resources" / "icon.svg", scratch / "icon.png")
    Image.open(scratch / "icon.png").save(scratch / "icon.ico", sizes=[(size, size) for size in ICON_SIZES])
    version = (f"-DVERSION={__version__}", f"-DVERSION_NUMBERS={__version__.replace('.', ',')}")
    run(WINDOWS.tool("windres"), *version, f"-I{SOURCES}", SOURCES / "launcher.rc", "launcher.o", cwd=scratch)
    return scratch / "launcher.o"
