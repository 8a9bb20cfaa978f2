"""A quick pass over an xlsx file for what calamine does not tell: number formats, unsaved formulas, and sizes.

openpyxl knows all three, but takes seven times as long as reading the values does.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from xml.etree import ElementTree

from desktop_app.progress import Progress, Step, part
from desktop_app.sheets.cells import UNSAVED_FORMULA
from desktop_app.sheets.formats.shown import PERCENT, Formats, effect_of
from desktop_app.sheets.limits import check_cell_length, check_shape

_BLOCK = 1 << 20
_LONGEST_ROW = 1 << 25
_BUILT_IN = {"9": PERCENT, "10": PERCENT}
_PLACE = re.compile(rb"""\sr=["']([A-Z]+)([0-9]+)""")
_UNSAVED = re.compile(rb"(?:f>|<f [^>]*/>)(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>")


@cache
def _column_index(letters: bytes) -> int:
    return (_column_index(letters[:-1]) + 1) * 26 + letters[-1] - ord("A") if letters else -1


def _style_effects(archive: zipfile.ZipFile) -> dict[bytes, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    custom = {f.get("numFmtId"): effect_of(f.get("formatCode", "")) for f in styles.iterfind("{*}numFmts/{*}numFmt")}
    effects = {**_BUILT_IN, **custom}
    of_styles = (effects.get(style.get("numFmtId", "")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: effect for index, effect in enumerate(of_styles) if effect}


def _sheet_parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    links = {
        e.get("Id"): e.get("Target", "") for e in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    }
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        target = next((links[value] for key, value in sheet.items() if key.endswith("}id")), "")
        yield sheet.get("name", ""), posixpath.normpath(posixpath.join("xl", target)).lstrip("/")


def _whole_rows(archive: zipfile.ZipFile, name: str, progress: Progress) -> Iterator[bytes]:
    size, rest = archive.getinfo(name).file_size, b""
    with archive.open(name) as stream:
        while block := stream.read(_BLOCK):
            progress(Step(stream.tell() / size))
            rows, end, rest = (rest + block).rpartition(b"row>")
            if len(rest) > _LONGEST_ROW:
                check_cell_length(len(rest))
            yield rows + end


def _cell_tag(block: bytes, inside: int) -> bytes:
    """The opening tag of the cell that holds this position."""
    start = block.rfind(b' r="', 0, inside)
    return block[block.rfind(b"<", 0, start) : block.find(b">", start)] if start >= 0 else b""


def _survey(archive: zipfile.ZipFile, name: str, effects: dict[bytes, str], progress: Progress) -> Formats:
    formats: Formats = defaultdict(list)
    styled = re.compile(rb' s="(%b)"[^>/]*>' % b"|".join(effects)) if effects else None
    row_ends = re.compile(rb"</(?:\w+:)?row>")
    height = width = 0
    uncalculated = False
    for block in _whole_rows(archive, name, progress):
        # The last value of a row is its rightmost. Empty cells that only have a style take no room.
        start = 0
        for end in row_ends.finditer(block):
            last = max(
                block.rfind(b"v>", start, end.start()), block.rfind(b"is>", max(start, end.start() - 4096), end.start())
            )
            if last >= 0:
                place = _PLACE.search(_cell_tag(block, last))
                height = max(height, int(place[2])) if place else height + 1
                width = max(width, _column_index(place[1][:4]) + 1 if place else 1)
            start = end.end()
        check_shape(height, width)
        for match in styled.finditer(block) if styled else ():
            if place := _PLACE.search(block, block.rfind(b"<", 0, match.start()), match.end()):
                formats[_column_index(place[1][:4]), effects[match[1]]].append(int(place[2]) - 1)
        uncalculated = b"f>" in block or b"<f " in block
        for match in _UNSAVED.finditer(block) if uncalculated else ():
            tag = _cell_tag(block, match.start())
            blank_result = b't="str"' in tag and b"v" in match[0][-12:]
            if (place := _PLACE.search(tag)) and not blank_result:
                check_shape(int(place[2]), _column_index(place[1][:4]) + 1)
                formats[_column_index(place[1][:4]), UNSAVED_FORMULA].append(int(place[2]) - 1)
    return formats


def xlsx_formats(archive: zipfile.ZipFile, progress: Progress) -> dict[str, Formats]:
    effects, parts = _style_effects(archive), dict(_sheet_parts(archive))
    return {
        sheet: _survey(archive, name, effects, part(progress, index / len(parts), (index + 1) / len(parts)))
        for index, (sheet, name) in enumerate(parts.items())
    }
