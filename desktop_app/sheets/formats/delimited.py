"""Text files with separators."""

import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from desktop_app.errors import PolyclinicError
from desktop_app.progress import Progress, Step
from desktop_app.sheets.cells import Cells, CellsBuilder
from desktop_app.sheets.formats.grid import Grid, ReadOptions
from desktop_app.sheets.headers import id_rank, names_codes, names_numbering
from desktop_app.sheets.limits import MAX_CELL_LENGTH, check_cell_length, check_shape

SEPARATORS = {"\t": "Tab", ";": "Semicolon", "|": "Vertical bar", ",": "Comma", " ": "Spaces"}
_HEAD_ROWS = 400
_HEAD_CHARACTERS = 1_000_000
_BLOCK_CELLS = 1_700_000
_BLOCK_ROWS = 50_000
_GAPS = ["", "NA", "N/A", "?", "NaN", "nan", "NULL"]
_STRAY_QUOTE = 'A quotation mark (") is opened {where} and not closed, so the file is damaged or incomplete there.'


def _split(text: str, separator: str, rows: int) -> list[list[str]]:
    try:
        return list(islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), rows))
    except csv.Error:
        return []


def _find_separator(text: str) -> str:
    """The one that cuts most lines into the same number of cells. A comma may be a decimal mark, so it loses ties."""

    def score(separator: str) -> float:
        rows = [row for row in _split(text, separator, 100) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        width, lines = max(widths.items(), key=lambda item: (item[1], item[0]))
        intact = 1 - np.mean([any("\t" in cell.strip() or cell.count(";") > 1 for cell in row) for row in rows]) / 2
        share = (lines + widths.total()) / len(rows) * intact * (1 - 0.5 / width)
        return share * {",": 0.9, " ": 0.3 if lines > 0.8 * len(rows) else 0}.get(separator, 1)

    best = max(SEPARATORS, key=score)
    return best if score(best) > 0 else ","


def _plan(head: list[list[str]], separator: str) -> tuple[str, dict[int, str]]:
    """The decimal mark, and how pandas is to hand over each column that must keep its text.

    In a long file, pandas converts the columns that start as varied plain numbers. A block in which one of them
    holds anything else comes back as text, so nothing is lost.
    """
    columns = list(zip_longest(*head, fillvalue=""))
    samples = [set(column[_HEAD_ROWS // 8 :]).difference(_GAPS) for column in columns]
    joined = ["\n".join(sample) + "\n" for sample in samples]
    votes = {mark: sum(bool(re.search(rf"(?m)^\d+[{mark}](\d\d?|\d{{4,}})$", j)) for j in joined) for mark in ".,"}
    decimal = "," if votes[","] > votes["."] and separator != "," else "."
    plain = re.compile(rf"(?:-?(?:0|[1-9]\d{{0,6}})(?:[{decimal}]\d+)?(?:e-\d+)?\n)+")
    convertible = len(head) == _HEAD_ROWS and (separator == "," or votes[decimal] > 0) and not all(votes.values())
    kept = {}
    for index, (column, sample) in enumerate(zip(columns, samples, strict=True)):
        titles = [text for text in column[: _HEAD_ROWS // 8] if text[:1].isalpha()]
        coded = any(id_rank(title) or names_numbering(title) or names_codes(title) for title in set(titles))
        varied = len(sample) > (15 if decimal in joined[index] else 60 if index else _HEAD_ROWS)
        if not (convertible and varied and not coded and plain.fullmatch(joined[index])):
            kept[index] = "object"
    return decimal, kept


def _add(builder: CellsBuilder, block: pd.Series) -> None:
    if block.dtype.kind in "fiu":
        builder.add_numbers(block.to_numpy(float))
    else:
        codes, distinct = pd.factorize(block.to_numpy(object))
        builder.add_texts(codes, list(map(str, distinct)))


def _read_columns(
    data: bytes, encoding: str, separator: str, head: list[list[str]], width: int, progress: Progress
) -> list[Cells]:
    decimal, kept = _plan(head, separator)
    kept |= dict.fromkeys(range(max(map(len, head)), width), "object")
    builders = [CellsBuilder() for _ in range(width)]
    source, rows = io.BytesIO(data), 0
    with pd.read_csv(
        source,
        sep=r"\s+" if separator == " " else separator,
        encoding=encoding,
        header=None,
        names=range(width),
        index_col=False,
        dtype=kept,
        decimal=decimal,
        keep_default_na=False,
        na_values={index: _GAPS for index in range(width) if index not in kept},
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        iterator=True,
    ) as reader:
        size = _HEAD_ROWS
        while True:
            try:
                block = reader.get_chunk(size)
            except StopIteration:
                break
            rows += len(block)
            check_shape(rows, width - 1)
            for builder, (_, column) in zip(builders, block.items(), strict=True):
                progress(Step(source.tell() / len(data)))
                _add(builder, column)
            size = min(_BLOCK_CELLS // width, _BLOCK_ROWS)
    return [builder.finish(decimal) for builder in builders]


def _check_quotes(columns: list[Cells], separator: str, width: int) -> None:
    """Between two stray quotation marks, whole patients would vanish into one cell."""
    for cells in columns:
        for code, text in enumerate(cells.texts):
            if "\n" in text and separator != " " and text.count(separator) >= max(width - 1, 3):
                lines = text.split("\n")
                if any(line.count(separator) == width - 1 for line in lines) or text.count(separator) == width - 1 > 5:
                    raise PolyclinicError(_STRAY_QUOTE.format(where=f"in row {np.argmax(cells.codes == code) + 1}"))


def read_delimited(data: bytes, encoding: str, options: ReadOptions, progress: Progress) -> Grid:
    with io.TextIOWrapper(io.BytesIO(data), encoding) as stream:
        text = stream.read(_HEAD_CHARACTERS).lstrip("\ufeff")
    if len(re.findall("[\x00-\x08\x0e-\x19]", text[:10_000])) > 2:
        raise PolyclinicError("The file is not a spreadsheet: it holds neither text nor a known kind of workbook.")
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE)
    separator = options.separator or (declared[1] if declared else _find_separator(text[:200_000]))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise PolyclinicError("The separator must be one plain character, such as a comma, a semicolon or a tab.")
    head = _split(text, separator, _HEAD_ROWS)
    if not head and text:
        if '"' in text:
            raise PolyclinicError(_STRAY_QUOTE.format(where="near the start"))
        check_cell_length(MAX_CELL_LENGTH + 1)
    if not any(map(any, head)):
        head = [[""]]
    width = max(map(len, head))
    while True:
        check_shape(1, width)
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
                # The spare column shows rows that are too long even where pandas would cut them short.
                columns = _read_columns(data, encoding, separator, head, width + 1, progress)
            break
        except pd.errors.EmptyDataError:
            return Grid([], options)
        except pd.errors.ParserError as error:
            if longer := re.search(r"Expected \d+ fields in line \d+, saw (\d+)", str(error)):
                width = max(int(longer[1]), width + width // 2)
                continue
            row = re.search(r"starting at row (\d+)", str(error))
            raise PolyclinicError(_STRAY_QUOTE.format(where=f"in row {int(row[1]) + 1}" if row else "")) from None
    _check_quotes(columns, separator, Counter(map(len, head)).most_common(1)[0][0])
    if declared:
        columns = [cells.overwritten([0], [""]) if cells.codes[0] else cells for cells in columns]
    return Grid(columns, replace(options, separator=separator), line_widths=tuple(map(len, head)))
