"""A rule's conditions in words, and in the inputs' own units."""

import numpy as np

from desktop_app.models.encoding import Encoding
from desktop_app.models.hybrid.rules import Condition

_YES_NO = {("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("0", "1")}


def sentence(encoding: Encoding, conditions: list[Condition]) -> str:
    return " and ".join(_phrase(encoding, *condition) for condition in conditions)


def _phrase(encoding: Encoding, column: int, cut: float, above: bool) -> str:
    j = encoding.owner[column]
    name, kind, levels = (getattr(encoding.inputs.columns[j], field) for field in ("name", "kind", "levels"))
    if kind == "nominal":
        return f"{name} is {'' if above else 'not '}{levels[column - encoding.owner.searchsorted(j)]}"
    knots = encoding.curve(j)[0]
    higher = int(encoding.encoded_knots(column).searchsorted(cut).clip(1, len(knots) - 1))
    low, high = knots[higher - 1], knots[higher]
    if kind == "numeric" and knots.tolist() == [0, 1]:
        kind, levels = "binary", ("0", "1")
    if kind == "binary":
        if tuple(level.lower() for level in levels) in _YES_NO:
            return name if above else f"not {name}"
        return f"{name} is {levels[int(above)]}"
    if kind == "ordinal":
        last_below = int(np.clip((low + high) // 2, 0, len(levels) - 2))
        return f"{name} {'above' if above else 'at most'} {levels[last_below]}"
    return f"{name} {'above' if above else 'at most'} {_roundest(low, high)}"


def _roundest(low: float, high: float) -> str:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    step = 10.0 ** np.ceil(np.log10(max(high - low, 1e-300)))
    number = np.ceil(low / step - 1e-9) * step
    if number >= high - 1e-9 * step:
        number = np.floor((low + high) / 2 / step * 10) * step / 10
    return np.format_float_positional(max(number, low) + 0.0, precision=10, fractional=False, trim="-")
