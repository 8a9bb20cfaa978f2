"""What only Windows asks for."""

import struct

import pytest
from checks.machines import MODEL, NEW

# Runs a command while a file is open as Excel opens it: for reading and writing, and shared for reading alone.
AS_EXCEL = """
import ctypes, subprocess, sys
assert ctypes.windll.kernel32.CreateFileW(sys.argv[1], ctypes.c_uint(0xC0000000), 1, None, 3, 0, None) != -1
sys.exit(subprocess.call(sys.argv[2:]))
"""


def while_excel_holds(windows, name, *words):
    return windows.run(windows.python, "-c", AS_EXCEL, name, windows.polyclinic, *words)


def test_it_reads_a_workbook_that_excel_holds(windows):
    done = while_excel_holds(windows, NEW, "diagnose", MODEL, NEW)
    assert done.returncode == 0 and "40 patients" in done.stdout


def test_it_leaves_a_workbook_that_excel_holds_as_it_was(windows):
    (windows.home / "held.xlsx").write_bytes(b"last week's list")
    done = while_excel_holds(windows, "held.xlsx", "diagnose", MODEL, NEW, "-o", "held.xlsx")
    assert done.returncode == 1 and "open in another program" in done.stderr
    assert (windows.home / "held.xlsx").read_bytes() == b"last week's list"
    assert not list(windows.home.glob("*.partial"))


def test_it_does_not_overwrite_its_input_under_another_case(windows):
    done = windows.run(windows.polyclinic, "diagnose", MODEL, NEW, "-o", NEW.upper())
    assert done.returncode == 1 and "overwrite" in done.stderr


@pytest.mark.parametrize(("program", "subsystem"), [("Polyclinic.exe", 2), ("bin/polyclinic.exe", 3)])
def test_only_the_command_asks_for_a_console(windows, program, subsystem):
    data = (windows.program / program).read_bytes()
    (header,) = struct.unpack_from("<I", data, 0x3C)
    assert struct.unpack_from("<H", data, header + 92) == (subsystem,)


def test_model_files_and_the_command_are_registered(windows):
    kind = windows.registry(r"Software\Classes\.polyclinic")
    assert windows.registry(rf"Software\Classes\{kind}\shell\open\command") == f'"{windows.window}" "%1"'
    assert windows.registry("Environment", "Path") == rf"{windows.folder}\bin"


def test_the_installer_refuses_another_programs_folder(windows):
    theirs = windows.home.parents[1] / "other" / "runtime" / "theirs.txt"
    theirs.parent.mkdir(parents=True)
    theirs.touch()
    assert windows.install(r"/D=C:\other").returncode == 4
    assert theirs.exists()
