"""The settings of PNFS that the user chose, which a refit repeats."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from desktop_app.errors import PolyclinicError

MOST_FUNCTIONS = 1000


@dataclass(frozen=True)
class Recipe:
    learning: Literal["lazy", "self"] = "lazy"
    width: float | None = None  # None: chosen by leaving each patient out
    relevance: bool = True
    functions: int = 12  # of each numeric input, in self-learning

    def __post_init__(self) -> None:
        if self.learning not in ("lazy", "self"):
            raise PolyclinicError("learning must be “lazy” or “self”.")
        if self.width is not None and not (isinstance(self.width, Real) and 1e-6 <= float(self.width) <= 1e6):
            raise PolyclinicError("width must be a number between a millionth and a million.")
        if not (isinstance(self.functions, Integral) and 2 <= int(self.functions) <= MOST_FUNCTIONS):
            raise PolyclinicError(f"functions must be a whole number from 2 to {MOST_FUNCTIONS}.")
