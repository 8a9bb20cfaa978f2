"""Parsing a long text file quickly: pandas reads blocks of lines on several threads."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import BinaryIO, cast

import numpy as np
import pandas as pd

from desktop_app.background import awaited
from desktop_app.errors import PolyclinicError
from desktop_app.progress import Progress, part
from desktop_app.sheets.cells import Cells, CellsBuilder
from desktop_app.sheets.formats.grid import damaged
from desktop_app.sheets.headers import id_rank, names_codes, names_diagnoses, names_numbering
from desktop_app.sheets.limits import check_cell_length, check_shape
from desktop_app.sheets.threads import THREADS, for_each

TOP_LINES = 40  # titles and the header are nearly always among them
_BLOCK_BYTES = 4_000_000
_PART_BYTES = 1 << 17
_BLOCK_CELLS = 2_000_000
_LONGEST_LINE = 30_000_000
_GAPS = ["", "NA", "N/A", "?", "NaN", "nan", "NULL"]

_PLAIN = r"-?(?:0|[1-9]\d{{0,6}})(?:[{}]\d+)?(?:e-\d+)?"

_Piece = np.ndarray | tuple[np.ndarray, list[str]]  # of a column: numbers, or codes and texts


class _OpenQuote(Exception):
    """A block ends inside a quoted cell, which starts in this row of it."""


class _Source:
    """Hands pandas bytes as they are. It would decode those of a BytesIO, only to encode them again."""

    def __init__(self, first: bytes, rest: bytes) -> None:
        # pandas sizes its buffers by the part, so small ones save it a quarter of its time.
        self._parts = chain([first], (rest[at : at + _PART_BYTES] for at in range(0, len(rest), _PART_BYTES)))

    def __iter__(self) -> Iterator[bytes]:
        return self._parts

    def read(self, size: int = -1) -> bytes:
        return next(self._parts, b"")


@dataclass(frozen=True)
class Plan:
    """How pandas hands over each column. The default is as text."""

    decimal: str = "."
    numbers: frozenset[int] = frozenset()
    short: dict[int, str] = field(default_factory=dict)  # as bytes of this width, which makes no Python strings


def unclosed_quote(row: int) -> PolyclinicError:
    return PolyclinicError(
        f'A quotation mark (") is opened in row {row} and not closed, so the file is damaged or incomplete there.'
    )


def plan_columns(head: list[list[str]], separator: str) -> Plan:
    """Columns that start as plain numbers are converted. Where a block holds anything else, it comes back as text."""
    columns = list(zip_longest(*head, fillvalue=""))
    samples = ["\n".join({*column[TOP_LINES:]}.difference(_GAPS)) + "\n" for column in columns]
    proven = [mark for mark in ".," if re.search(rf"\n\d+[{mark}](\d\d?|\d{{4,}})\n", "".join(samples))]
    decimal = "." if separator == "," else proven[0] if len(proven) == 1 else ""
    plain = re.compile(f"(?:{_PLAIN.format(decimal or '.')}\n)+")
    numbers, short = set(), {}
    for index, (column, sample) in enumerate(zip(columns, samples, strict=True)):
        if decimal and proven in ([], [decimal]) and plain.fullmatch(sample):
            titles = {text for text in column[:TOP_LINES] if text[:1].isalpha()}
            coded = any(
                id_rank(title) or names_numbering(title) or names_codes(title) or names_diagnoses(title)
                for title in titles
            )
            if not coded and (index or decimal in sample):
                numbers.add(index)
                continue
        longest = max(map(len, sample.encode().split(b"\n")))
        if longest < 40:
            short[index] = f"S{8 * ((longest + 1) // 4 + 1)}"
    return Plan(decimal or ".", frozenset(numbers), short)


def _piece(values: np.ndarray) -> _Piece:
    if values.dtype.kind in "fiu":
        return values.astype(float, copy=False)
    if values.dtype.kind != "S":
        codes, distinct = pd.factorize(values)
        return codes, list(map(str, distinct))
    first, *others = values.view(np.uint64).reshape(len(values), -1).T
    codes, distinct = pd.factorize(first, size_hint=256)
    for word in filter(np.any, others):
        codes, distinct = pd.factorize(codes * len(values) + pd.factorize(word)[0])
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return codes, b"\0".join(values[examples].tolist()).decode().split("\0")


def _is_cut(values: np.ndarray) -> bool:
    return values.dtype.kind == "S" and bool(values.view("u1")[values.itemsize - 1 :: values.itemsize].any())


def _parse(block: bytes, separator: str, width: int, plan: Plan) -> list[_Piece]:
    """At least `width` columns, and more if a line is longer."""
    # A first line of the full width makes pandas report every longer one, and not cut it short.
    ruler = (separator.join(['""'] * width) + "\n").encode()
    try:
        frame = pd.read_csv(
            cast("BinaryIO", _Source(ruler, block)),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype={i: plan.short.get(i, "object") for i in range(width) if i not in plan.numbers},
            decimal=plan.decimal,
            keep_default_na=False,
            na_values=dict.fromkeys(cast("frozenset[str]", plan.numbers), _GAPS),  # positions serve as names
            skip_blank_lines=False,
            skipinitialspace=b'"' in block and f'{separator} "'.encode() in block,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if longer := re.search(r"Expected \d+ fields in line \d+, saw (\d+)", str(error)):
            check_shape(block.count(b"\n"), int(longer[1]))
            return _parse(block, separator, max(int(longer[1]), width + width // 4), plan)
        row = re.search(r"starting at row (\d+)", str(error))
        raise (_OpenQuote(int(row[1])) if row else damaged()) from None
    columns = [np.ascontiguousarray(column.values)[1:] for _, column in frame.items()]
    if cut := [index for index, values in enumerate(columns) if _is_cut(values)]:
        for index in cut:
            plan.short.pop(index, None)  # for later blocks too
        return _parse(block, separator, width, plan)
    return [_piece(values) for values in columns]


def _add_top(builder: CellsBuilder, codes: np.ndarray, texts: list[str], decimal: str) -> None:
    """The first lines of a converted column, whose plain numbers join those under them."""
    plain = re.compile(_PLAIN.format(decimal)).fullmatch
    numbers = np.array([float(text.replace(",", ".")) if plain(text) else np.nan for text in texts])[codes]
    builder.add_texts(np.where(np.isnan(numbers), codes, -1), ["" if plain(text) else text for text in texts], numbers)


def _past_quote(data: bytes, end: int, newline: bytes) -> int:
    """The end of the line that closes an open quote, if one soon does."""
    later = end
    for _ in range(200):
        later = data.find(newline, later) + 1 or len(data)
        if data.count(b'"', end, later) % 2:
            return later
    return end


def _ends(data: bytes, width: int) -> Iterator[int]:
    """Where blocks end: after a line."""
    newline = b"\n" if b"\n" in data else b"\r"
    top = sum(len(line) + 1 for line in data[:500_000].split(newline, TOP_LINES)[:-1])
    start, size = 0, top - 1
    while start < len(data):
        # Short lines are padded to the full width, so a block of them must have fewer bytes.
        lines = data.count(newline, start, start + 50_000) * size // 50_000
        size = min(size, size * _BLOCK_CELLS // max(lines * width, 1))
        end = data.find(newline, start + max(size, 0)) + 1 or len(data)
        if end - start > _LONGEST_LINE:
            check_cell_length(end - start)
        if data.find(b'"', start, end) >= 0 and data.count(b'"', start, end) % 2:
            end = _past_quote(data, end, newline)
        yield end
        start, size = end, _BLOCK_BYTES


def read_columns(data: bytes, separator: str, width: int, plan: Plan, progress: Progress) -> list[Cells]:
    """`data` is UTF-8."""
    builders: list[CellsBuilder] = []
    ends, rows = list(_ends(data, width)), 0
    spans = zip([0, *ends], ends, strict=False)
    pool = ThreadPoolExecutor(THREADS)

    def submit(start: int, end: int) -> tuple[int, int, Future[list[_Piece]]]:
        return start, end, pool.submit(_parse, data[start:end], separator, width, plan if start else Plan())

    try:
        waiting = deque(submit(*span) for span in islice(spans, THREADS + 1))
        while waiting:
            start, end, future = waiting.popleft()
            waiting.extend(submit(*span) for span in islice(spans, 1))
            try:
                pieces = awaited(future, progress, start / len(data))
            except _OpenQuote as quote:
                # A lone inch mark can upset the count. The block is read again, joined to the next.
                if not waiting or end - start > 4 * _BLOCK_BYTES:
                    raise unclosed_quote(rows + quote.args[0]) from None
                waiting.appendleft(submit(start, waiting.popleft()[1]))
                continue
            height = len(pieces[0][0] if isinstance(pieces[0], tuple) else pieces[0])
            builders += [CellsBuilder(blank_rows=rows) for _ in pieces[len(builders) :]]
            rows += height
            check_shape(rows, len(builders))
            pieces += [(np.zeros(height, dtype=int), [""])] * (len(builders) - len(pieces))
            for index, (builder, piece) in enumerate(zip(builders, pieces, strict=True)):
                if not isinstance(piece, tuple):
                    builder.add_numbers(piece)
                elif not start and index in plan.numbers:
                    _add_top(builder, *piece, plan.decimal)
                else:
                    builder.add_texts(*piece)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return for_each(lambda builder: builder.finish(plan.decimal), builders, rows, part(progress, 1, 1))
