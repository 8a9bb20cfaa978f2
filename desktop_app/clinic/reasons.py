"""The main reasons for each result of a list, as one line of text."""

import numpy as np
import pandas as pd

MOST_REASONS = 3
SMALLEST_EFFECT = 0.05  # on the log-odds


def main_reasons(X: pd.DataFrame, effects: np.ndarray, raised: np.ndarray) -> list[str]:
    """The known inputs that did most to raise the risk where `raised`, and to lower it elsewhere."""
    push = np.where(X.isna().to_numpy(), 0, np.where(raised[:, None], effects, -effects))
    strongest = np.argsort(-push, axis=1, kind="stable")[:, :MOST_REASONS]
    strongest[np.take_along_axis(push, strongest, 1) < SMALLEST_EFFECT] = -1
    phrases = np.full(strongest.shape, "", object)
    for j in np.unique(strongest[strongest >= 0]).tolist():
        rows, ranks = np.nonzero(strongest == j)
        phrases[rows, ranks] = value_texts(X.iloc[:, j].take(rows), f"; {X.columns[j]}: ")
    return [
        ("Raised by" if up else "Lowered by") + "".join(line)[1:] if line[0] else ""
        for up, line in zip(raised.tolist(), phrases.tolist(), strict=True)
    ]


def value_texts(column: pd.Series, prefix: str = "") -> np.ndarray:
    """Each value as text that reads back as the same value, and each gap as ""."""
    codes, distinct = pd.factorize(column.array)
    texts = (prefix + (value if isinstance(value, str) else f"{value:.15g}") for value in distinct.tolist())
    return np.array([*texts, ""], object)[codes]
