"""What a model says about itself and about its results."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Explanation:
    """A patient's log-odds is the baseline, where they would be if nothing told either way, plus the contributions."""

    baseline: np.ndarray  # patients
    contributions: np.ndarray  # patients × inputs


@dataclass(frozen=True, eq=False)
class Shape:
    """How one input moves the log-odds: over `values` in its own units or, if it has them, over its `levels`."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...]
    effect: np.ndarray


@dataclass(frozen=True)
class Rule:
    sentence: str
    effect: float  # on the log-odds of `of_class`, where the rule holds
    of_class: int
