import csv
import hashlib

import pytest
import xlsxwriter
from checks.machines import MODEL, NEW, PASSPHRASE, SHEET, Debian, Wine
from checks.screen import Screen
from recipe.target import LINUX, WINDOWS

from build_ext import ROOT


def write_workbook(example, path, renamed):
    with (ROOT / "resources" / example).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([[renamed.get(name, name) for name in header], *rows]):
            sheet.write_row(number, 0, row)


def installed(kind, target, scratch, screen):
    checksum = target.installer.with_name(target.installer.name + ".sha256").read_text().split()[0]
    assert hashlib.sha256(target.installer.read_bytes()).hexdigest() == checksum
    machine = kind(scratch.mktemp(kind.name), screen.display)
    done = machine.install()
    assert done.returncode == 0 and machine.menu_entry.exists(), done.stderr
    write_workbook("example-synthetic-clinic.csv", machine.home / SHEET, {"Age": "Вік 年龄"})
    write_workbook("example-synthetic-new-patients.csv", machine.home / NEW, {"Age": "Вік 年龄"})
    (machine.home / PASSPHRASE).write_text("довгий пароль для перевірки", "utf-8")
    machine.trained = machine.ask("train", SHEET, "--outcome", "Diabetes", "-o", MODEL)
    return machine


@pytest.fixture(scope="session")
def screen():
    screen = Screen()
    yield screen
    screen.server.terminate()


@pytest.fixture(scope="session")
def linux(tmp_path_factory, screen):
    return installed(Debian, LINUX, tmp_path_factory, screen)


@pytest.fixture(scope="session")
def windows(tmp_path_factory, screen):
    return installed(Wine, WINDOWS, tmp_path_factory, screen)


@pytest.fixture(params=["linux", "windows"])
def machine(request):
    return request.getfixturevalue(request.param)
