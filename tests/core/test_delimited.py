import csv
import io
from itertools import zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from desktop_app.core import find_rows, read_cells
from desktop_app.errors import Cancelled


def columns_of(text, numeric=(), separator=",", decimal="."):
    coded = read_cells(find_rows(text.encode(), separator, 10**6), numeric, decimal)
    return [
        tuple(texts[code] if code >= 0 else numbers[row] for row, code in enumerate(codes))
        for codes, texts, numbers in coded
    ]


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*'aé1,," \n\r', "\r\n", '""', "eight by"]), min_size=1, max_size=25).map("".join))
def test_cells_are_those_of_pythons_reader(text):
    def rows(text):
        return [row or [""] for row in csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)]

    closed = rows(text + "\nend")[-1] == ["end"]
    assert find_rows(text.encode(), ",", 100).widths.all() == closed
    if closed:
        assert columns_of(text) == list(zip_longest(*rows(text), fillvalue=""))


@pytest.mark.parametrize("ending", ["", ";x\n", "\r\n"])
@pytest.mark.parametrize("decimal", ".,")
def test_only_plain_numbers_are_converted(every_instruction_set, decimal, ending):
    def read(text):
        return columns_of(text.replace(".", decimal) + ending, [0], ";", decimal)[0][0]

    for text in ("0", "-3", "5.80", "0.1", "123456789012345", "2.5e-07", "1.5E+02", '"6.1"', " 7"):
        assert read(text) == float(text.strip('"'))
    for text in ("0.12345678901234567890123", "-51.234567890123456", "1.5e-40"):
        assert read(text) == pytest.approx(float(text), rel=1e-15, abs=0)
    for text in ("-", "007", "1E5", "1234567890123456", "5.", ".5", "1.2.3", "<0.5", "5 mg", "1e+99", "3e-"):
        assert read(text) == text.replace(".", decimal)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_table_across_batches(every_instruction_set, rng, threads):
    rows = [
        (f"patient {row:06d}", "AB"[row % 2], value if row % 7 else "NA", "")
        for row, value in enumerate(rng.normal(5, 2, 70_000).round(2).tolist())
    ]
    with threadpool_limits(threads):
        columns = columns_of("".join("{},{},{},{}\n".format(*row) for row in rows), [2])
    assert columns == list(zip(*rows, strict=True))


def test_runs_of_spaces_are_one_separator():
    assert columns_of('  a   "b c"\n 1  2', [0, 1], " ") == [("a", 1), ("b c", 2)]


def test_no_more_rows_than_asked_for():
    assert find_rows(b"a,b\nc\nd\n", ",", 2).widths.tolist() == [2, 1]
    assert columns_of("") == [()]


def test_cancel():
    def cancel(step):
        raise Cancelled

    with pytest.raises(Cancelled):
        read_cells(find_rows(b"a,b\n", ",", 9), [], ".", cancel)
