"""How rows count when one patient has several of them."""

import numpy as np

FEWEST = 5  # patients behind anything that a shareable model stores


def patient_shares(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """Each row's share of its patient. Rows whose shares sum to k belong to at least k patients."""
    if groups is None:
        return np.ones(rows)
    _, patient, visits = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / visits[patient]


def evidence_weights(y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """What each row is worth: a patient's rows count as one where they always agree, and fully where unrelated."""
    if groups is None:
        return np.ones(len(y))
    _, patient, visits = np.unique(groups, return_inverse=True, return_counts=True)
    classes = int(y.max()) + 1
    counts = np.bincount(patient * classes + y, minlength=len(visits) * classes).reshape(-1, classes)
    repeated = visits > 1
    if not repeated.any():
        return np.ones(len(y))
    pairs = (visits * (visits - 1.0)).sum()
    disagreement = 1 - (counts * (counts - 1.0)).sum() / pairs
    by_chance = 1 - ((counts.sum(0) / len(y)) ** 2).sum()
    correlation = np.clip(1 - disagreement / max(by_chance, 1e-12), 0, 1)
    return 1 / (1 + (visits[patient] - 1) * correlation)
