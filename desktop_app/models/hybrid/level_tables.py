"""Effects of the rarer levels of an input that has many, and of its levels crossed with another input's.

There are too many such cells to be nodes. But a patient is in only one cell of a table, so each cell's effect is a
shrunken mean of its own patients' residuals, and a table costs one pass over the rows.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from desktop_app.models.encoding import MOST_LEVELS
from desktop_app.models.hybrid.output import Head, Output
from desktop_app.models.inputs import Inputs, require, require_array
from desktop_app.models.patients import FEWEST

MANY_LEVELS = 10
PENALTIES = 2.0 ** np.arange(-1, 10)
LEAST_EVIDENCE = 1.0  # the log of a table's Bayes factor
MOST_TABLES = 24
_STRIDE = 1 << 24  # more than any input's levels


@dataclass(frozen=True, eq=False)
class LevelTable:
    first: int  # input
    second: int  # the same again, for a table of one input
    of_class: int
    cells: np.ndarray  # sorted keys, each of five or more patients
    effects: np.ndarray
    variances: np.ndarray

    def check(self, inputs: int, classes: int) -> None:
        require(0 <= self.first < inputs and 0 <= self.second < inputs and 0 <= self.of_class < classes, "tables")
        require_array(self.cells, (-1,), "tables", below=_STRIDE**2)
        require_array(self.effects, self.cells.shape, "tables")
        require_array(self.variances, self.cells.shape, "tables")
        require(len(self.cells) and (self.variances >= 0).all(), "tables")

    def read(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each patient's effect and its variance: 0 for a gap, or a cell that is not in the table."""
        keys = _keys(values, self.first, self.second)
        place = self.cells.searchsorted(keys).clip(0, len(self.cells) - 1)
        found = self.cells[place] == keys
        return self.effects[place] * found, self.variances[place] * found


def learn_tables(
    inputs: Inputs, values: np.ndarray, shares: np.ndarray, relevant: list[int], output: Output
) -> tuple[LevelTable, ...]:
    """Add to the output's scores the tables that the evidence favours. Only `relevant` inputs are crossed."""
    levels = [len(column.levels) for column in inputs.columns]
    singles = [
        (j, j) for j, column in enumerate(inputs.columns) if column.kind == "nominal" and levels[j] > MOST_LEVELS
    ]
    crosses = [
        (i, j)
        for i, j in combinations(relevant, 2)
        if min(levels[i], levels[j]) and max(levels[i], levels[j]) > MANY_LEVELS
    ]
    tables: list[LevelTable] = []
    for head in output.heads if singles or crosses else ():
        slopes = output.slopes(head)
        for pair in singles + crosses:
            output.report()
            if len(tables) < MOST_TABLES and (table := _table(values, shares, pair, head, slopes, output)):
                tables.append(table)
                slopes = output.slopes(head)
    return tuple(tables)


def _table(
    values: np.ndarray,
    shares: np.ndarray,
    pair: tuple[int, int],
    head: Head,
    slopes: tuple[np.ndarray, np.ndarray],
    output: Output,
) -> LevelTable | None:
    keys = _keys(values, *pair)
    cell, cells = pd.factorize(keys, sort=True)
    kept = (cells >= 0) & (np.bincount(cell, shares) > FEWEST - 1e-6)
    if pair[0] == pair[1]:
        kept &= cells % _STRIDE >= MOST_LEVELS  # the common levels have nodes
    residual, curvature = (np.bincount(cell, part)[kept, None] for part in slopes)
    evidence = (residual**2 / (curvature + PENALTIES) - np.log1p(curvature / PENALTIES)).sum(0) / 2
    if evidence.max() < LEAST_EVIDENCE:
        return None
    variances = 1 / (curvature[:, 0] + PENALTIES[evidence.argmax()])
    table = LevelTable(*pair, head.of_class, cells[kept], residual[:, 0] * variances, variances)
    output.scores[:, head.of_class] += table.read(values)[0]
    return table


def _keys(values: np.ndarray, first: int, second: int) -> np.ndarray:
    """Each patient's cell, or -1 with a gap."""
    return np.nan_to_num(values[:, first] * _STRIDE + values[:, second], nan=-1).astype(np.int64)
