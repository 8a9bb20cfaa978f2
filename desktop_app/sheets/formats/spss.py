"""SPSS data files. A code reads as its label, and a code declared missing as a gap."""

import io
import re
from dataclasses import replace

import numpy as np

from desktop_app.background import in_background
from desktop_app.progress import Progress, Step
from desktop_app.sheets.cells import CellsBuilder
from desktop_app.sheets.formats.grid import Grid, ReadOptions, add_values, damaged
from desktop_app.sheets.limits import check_shape

_BLOCK_ROWS = 20_000


def read_spss(data: bytes, options: ReadOptions, progress: Progress) -> Grid:
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True, output_format="dict")
        check_shape(about.number_rows or 0, about.number_columns or 0)
        table, about = in_background(lambda: pyreadstat.read_sav(io.BytesIO(data), output_format="dict"), progress)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError):
        raise damaged() from None
    columns = []
    for index, (name, values) in enumerate(table.items()):
        check_shape(len(values), len(table))
        labels = about.variable_value_labels.get(name, {})
        padded = re.fullmatch(r"N(\d+)(\.0)?", about.original_variable_types.get(name) or "")
        builder = CellsBuilder()
        builder.add_texts(np.zeros(1, dtype=int), [name])
        for start in range(0, len(values), _BLOCK_ROWS):
            progress(Step(index / len(table)))
            block = [labels.get(value, value) for value in values[start : start + _BLOCK_ROWS]]
            if padded:
                block = [f"{v:0{padded[1]}.0f}" if isinstance(v, float) and v == v else v for v in block]
            add_values(builder, np.array(block, dtype=object))
        columns.append(builder.finish())
    return Grid(columns, replace(options, header_row=1))
