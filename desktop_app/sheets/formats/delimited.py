"""Text files with separators."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np

from desktop_app.errors import PolyclinicError
from desktop_app.progress import Progress, Step
from desktop_app.sheets.cells import Cells
from desktop_app.sheets.formats.blocks import Plan, plan_columns, read_columns, unclosed_quote
from desktop_app.sheets.formats.grid import Grid, ReadOptions, damaged
from desktop_app.sheets.limits import check_shape

SEPARATORS = {"\t": "Tab", ";": "Semicolon", "|": "Vertical bar", ",": "Comma", " ": "Spaces"}
_HEAD_ROWS = 200
_HEAD_BYTES = 1_000_000
_SHORT_FILE = 200_000  # bytes up to which every cell keeps its exact spelling


def _split(text: str, separator: str, rows: int) -> list[list[str]]:
    try:
        return list(
            islice(
                csv.reader(io.StringIO(text[: 5000 * rows], newline=""), delimiter=separator, skipinitialspace=True),
                rows,
            )
        )
    except csv.Error:
        return []


def _find_separator(text: str) -> str:
    """The one that cuts most lines into the same number of cells. A comma may be a decimal mark, so it loses ties."""
    start = "".join(text[:100_000].splitlines(keepends=True)[:80])
    if re.fullmatch(r"[^,;|\t\r\n]+(?:[\r\n]+-?\d+(?:,\d+)?)+\s*", start):
        return ";"  # one column, perhaps with decimal commas

    def score(separator: str) -> float:
        rows = [row for row in _split(start, separator, 60) if any(row)] if separator in start else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        width, lines = max(widths.items(), key=lambda item: (item[1], item[0]))
        intact = 1 - np.mean([line.count("\t") + line.count(";") > 1 for line in map("".join, rows)]) / 2
        share = (lines + widths.total()) / len(rows) * intact * (1 - 0.5 / width)
        return share * {",": 0.9, " ": 0.3 if lines > 0.8 * len(rows) else 0}.get(separator, 1)

    scores = {separator: score(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _as_utf8(data: bytes, encoding: str, progress: Progress) -> bytes:
    already = codecs.lookup(encoding).name == "utf-8"
    if already and data.isascii():
        return data
    decoder, result = codecs.getincrementaldecoder(encoding)(), io.BytesIO()
    for start in range(0, len(data), _HEAD_BYTES):
        progress(Step(0))
        text = decoder.decode(data[start : start + _HEAD_BYTES], start + _HEAD_BYTES >= len(data))
        if not already:
            result.write(text.encode())
    return (data if already else result.getvalue()).removeprefix(codecs.BOM_UTF8)


def _check_quotes(columns: list[Cells], separator: str, width: int) -> None:
    """Between two stray quotation marks, whole patients would vanish into one cell."""
    for cells in columns:
        for code in cells.search(r"\n"):
            counts = [line.count(separator) for line in cells.texts[code].split("\n")]
            if width > 3 and (width - 1 in counts[1:] or sum(counts) == width - 1 > 5):
                raise unclosed_quote(int(np.argmax(cells.codes == code)) + 1)


def _tidy(data: bytes) -> bytes:
    """Without the padding and the doubled or littered line ends that other programs leave."""
    if b"\0" in data:
        data = data.rstrip(b"\0")
        if bytes(512) in data:
            raise damaged()
        data = data.replace(b"\0", b"")
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", data[:10_000])) > 2:
        raise PolyclinicError("The file is not a spreadsheet: it holds neither plain text nor a known workbook.")
    if b"\r\r\n" in data[:10_000]:
        data = data.replace(b"\r\r\n", b"\n")
    # An Excel that expects the other separator puts each line in one cell, and saves it with its own after it.
    for own in (b";", b","):
        lines = data[:10_000].splitlines()[:-1]
        if len(lines) > 1 and all(line.endswith(own) and own not in line.rstrip(own) for line in lines):
            return re.sub(own + rb"+(?=[\r\n]|$)", b"", data)
    return data


def read_delimited(data: bytes, encoding: str, options: ReadOptions, progress: Progress) -> Grid:
    data = _tidy(_as_utf8(data, encoding, progress))
    text = data[:_HEAD_BYTES].decode(errors="ignore")
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    if declared:
        data, text = data[len(declared[0].encode()) - 1 :], text[declared.end() - 1 :]
    separator = options.separator or (declared[1] if declared else _find_separator(text))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise PolyclinicError("The separator must be one plain character, such as a comma, a semicolon or a tab.")
    # Excel writes out every blank row and column that was ever formatted.
    mark = separator.encode()
    if not data[-2000:].strip(mark + b"\r\n"):
        data = data.rstrip(mark + b"\r\n")
    if any(separator * 500 + end in text[:40_000] for end in "\r\n"):
        data = b"\n".join(line.rstrip(mark) + mark for line in data.splitlines())
        text = data[:_HEAD_BYTES].decode(errors="ignore")
    head = _split(text, separator, _HEAD_ROWS)
    widths = tuple(map(len, head))
    check_shape(len(head), max(widths, default=1))
    plan = plan_columns(head[:-1], separator) if len(data) > _SHORT_FILE and separator != " " else Plan()
    if options.decimal not in (None, plan.decimal):
        plan = Plan()
    columns = read_columns(data, separator, max((1, *widths)), plan, progress)
    if len(columns) == 1 and options.separator is None and len(head) > 1 and re.search("[,;].*[,;]", "".join(head[0])):
        lines = "\n".join(columns[0].shown(row) for row in range(len(columns[0])))
        inner = _find_separator(lines)
        return read_delimited(
            lines.encode(), "utf-8", replace(options, separator=inner), progress
        )  # whole lines in quotes
    if separator != " ":
        _check_quotes(columns, separator, max(Counter(filter(None, widths)).most_common(1), default=(1,))[0])
    return Grid(columns, replace(options, separator=separator), line_widths=widths)
