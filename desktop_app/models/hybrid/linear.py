"""Linear nodes: each encoded column, and the directions in which the columns vary together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from desktop_app.models.encoding import Encoding
from desktop_app.models.hybrid.layer import Encoded
from desktop_app.models.inputs import require_array

DIRECTIONS = 8


@dataclass(frozen=True, eq=False)
class Linear:
    """Correlated inputs tend to act alike. Nodes along their common directions let them share their evidence."""

    directions: np.ndarray  # columns × directions

    @classmethod
    def learn(cls, encoding: Encoding) -> Self:
        leading = encoding.factors.loadings[:, :DIRECTIONS]
        return cls(leading / (np.linalg.norm(leading[:, :1]) + 1e-9))

    def __len__(self) -> int:
        return sum(self.directions.shape)

    def check(self, columns: int) -> None:
        require_array(self.directions, (columns, -1), "linear nodes")

    def nodes(self, patients: Encoded) -> np.ndarray:
        return np.hstack([patients.z, (self.directions.T @ patients.z.T).T])

    def slopes(self, weights: np.ndarray) -> np.ndarray:
        """The one weight for each column that does the work of all these nodes."""
        columns = len(self.directions)
        return weights[..., :columns] + weights[..., columns:] @ self.directions.T

    def credits(self, patients: Encoded, blank: Encoded, weights: np.ndarray) -> np.ndarray:
        return (patients.z - blank.z) * self.slopes(weights)
