"""What a missing value is likely to be, given the patient's other inputs: a factor model of the encoded columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from desktop_app import core
from desktop_app.models.inputs import require, require_array
from desktop_app.models.patients import FEWEST


@dataclass(frozen=True, eq=False)
class Factors:
    """Encoded columns are Gaussian, with covariance `loadings @ loadings.T + diag(noise)`."""

    loadings: np.ndarray
    noise: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.noise, (-1,), "gap factors")
        require_array(self.loadings, (len(self.noise), -1), "gap factors")
        require((self.noise > 0).all() and self.loadings.shape[1] <= core.GAP_FACTORS, "gap factors")

    @classmethod
    def learn(cls, Z: np.ndarray, patients: float) -> Self:
        """From centred columns with NaN for gaps."""
        known = Z == Z
        filled = np.where(known, Z, 0)
        sd = np.sqrt((filled**2).sum(0) / np.maximum(known.sum(0), 1)) + 1e-6
        filled /= sd * np.sqrt(np.maximum(known.sum(0), 1))
        values, vectors = np.linalg.eigh(filled.T @ filled)
        rank = min(core.GAP_FACTORS, Z.shape[1], int(patients // FEWEST))
        loadings = vectors[:, ::-1][:, :rank] * np.sqrt(0.8 * values[::-1][:rank].clip(0))
        return cls(loadings * sd[:, None], (1 - (loadings**2).sum(1)).clip(0.2) * sd**2)

    def fill(self, Z: np.ndarray) -> np.ndarray:
        """Put each gap's expected value in `Z`, and return its variance (0 where the value is known)."""
        return core.fill_gaps(Z, self.loadings, self.noise)

    def distance(self, Z: np.ndarray) -> np.ndarray:
        """Each filled row's squared Mahalanobis distance from the cohort's mean, to which gaps add nothing."""
        scaled = self.loadings / self.noise[:, None]
        pull = Z @ scaled
        shared = np.linalg.solve(np.eye(scaled.shape[1]) + scaled.T @ self.loadings, pull.T).T
        return np.einsum("ij,ij,j->i", Z, Z, 1 / self.noise) - (pull * shared).sum(1)

    def draws(self, count: int) -> np.ndarray:
        """A fixed, balanced sample of rows."""
        normal = np.random.default_rng(0).standard_normal((count // 2, sum(self.loadings.shape)))
        normal /= np.sqrt((normal**2).mean(0))
        half = normal[:, : len(self.noise)] * np.sqrt(self.noise) + normal[:, len(self.noise) :] @ self.loadings.T
        return np.vstack([half, -half])
