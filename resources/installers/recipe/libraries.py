"""Follows what each binary loads, so that nothing is missing on a bare machine and nothing ships unused."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from recipe.target import GLIBC, LINUX, Target, run

_BINARY = re.compile(r".*\.(dll|exe|pyd|so(\.\d+)*)|python3\.\d+")


def gather_libraries(target: Target, runtime: Path, spare_qt: Path) -> None:
    """Copy in OpenMP and each library that something in `runtime` loads, from the pinned ones or the rest of Qt."""
    qt = runtime / target.packages / "PySide6"
    offered = {file.name.lower(): (file, qt / file.relative_to(spare_qt)) for file in _binaries(spare_qt)}
    for folder in (target.prefix, *target.compiler_libraries):
        offered |= {file.name.lower(): (file, runtime / target.libraries / file.name) for file in _binaries(folder)}
    binaries = _binaries(runtime)
    # A wheel's private copy of a pinned library is found by that wheel alone.
    settled = {file.name.lower() for file in binaries} - offered.keys()
    wanted = {target.openmp}.union(*(_loaded_by(target, file) for file in binaries))
    while wanted := wanted - settled:
        name = wanted.pop()
        if name not in offered:
            raise SystemExit(f"{name} is loaded, and is neither pinned nor part of the system.")
        source, copy = offered[name]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
        settled.add(name)
        wanted |= _loaded_by(target, copy)
    if target is LINUX:
        _settle_linux(runtime, qt / "Qt" / "lib")


def check_glibc(folder: Path) -> None:
    """Stop unless the newest glibc that any binary asks for is the one that the documentation states."""
    needs = [
        (tuple(map(int, version)), file.name)
        for file in _binaries(folder)
        for version in re.findall(r"\bGLIBC_(\d+)\.(\d+)", _headers(LINUX, file))
    ]
    version, name = max(needs)
    if version != GLIBC:
        raise SystemExit(f"{name} needs the newest glibc, {version}, where {GLIBC} is stated.")


def _settle_linux(runtime: Path, qt_libraries: Path) -> None:
    libraries = [file for file in (runtime / "lib").iterdir() if file.is_file()]
    # Qt looks only beside itself. LD_LIBRARY_PATH would also reach the programs that Polyclinic opens files with.
    for library in libraries:
        (qt_libraries / library.name).symlink_to(os.path.relpath(library, qt_libraries))
    run(LINUX.tool("strip"), *libraries, *_binaries(runtime / "bin"), *_binaries(runtime / LINUX.extensions))


def _loaded_by(target: Target, binary: Path) -> set[str]:
    names = {name.lower() for name in re.findall(r"(?:NEEDED|DLL Name:)\s+(\S+)", _headers(target, binary))}
    return {name for name in names if not re.fullmatch(target.provided, name)}


def _binaries(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if _BINARY.fullmatch(file.name) and file.is_file())


def _headers(target: Target, binary: Path) -> str:
    command = [target.tool("objdump"), "--private-headers", str(binary)]
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout
