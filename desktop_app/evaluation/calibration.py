"""Logistic calibration: new risks = softmax(slope · log risks + offsets). It both measures and mends risks."""

from dataclasses import dataclass

import numpy as np

SMALLEST_RISK = float(np.finfo(float).eps)
MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class CalibrationFit:
    slope: float
    offsets: np.ndarray  # one a class, the first 0
    influence: np.ndarray  # free parameters (the slope first) × rows: how far each row moves each
    variances: np.ndarray  # of the free parameters, if rows are independent and the curve is right


def log_risks(risks: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(risks, SMALLEST_RISK))


def fit_calibration(risks: np.ndarray, targets: np.ndarray, *, free_slope: bool = True) -> CalibrationFit | None:
    """Maximise Σ targets · log(new risks) by Newton's method. None where no finite answer exists.

    `targets` is rows × classes: a row's outcome as a 1 among 0s, or any weights.
    """
    logs, wanted = np.ascontiguousarray(log_risks(risks).T), np.ascontiguousarray(targets.T)
    weights = wanted.sum(0)
    free = np.array([free_slope, False] + [True] * (len(logs) - 1))

    def at(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scores = parameters[0] * logs + parameters[1:, None]
        scores -= scores.max(0)
        odds = np.exp(scores)
        total = odds.sum(0)
        return float((wanted * scores).sum() - weights @ np.log(total)), odds / total

    parameters = np.array([1.0] + [0.0] * len(logs))
    likelihood, new = at(parameters)
    for _ in range(MOST_STEPS):
        expected, centred = new * weights, logs - (new * logs).sum(0)
        gradients = np.vstack([(wanted * centred).sum(0), wanted - expected])[free]
        curvature = np.empty((len(free), len(free)))
        curvature[0, 0] = (expected * centred**2).sum()
        curvature[0, 1:] = curvature[1:, 0] = (expected * centred).sum(1)
        curvature[1:, 1:] = np.diag(expected.sum(1)) - expected @ new.T
        curvature = curvature[np.ix_(free, free)]
        if np.linalg.eigvalsh(curvature)[0] < 1e-9:
            return None
        inverse = np.linalg.inv(curvature)
        step = np.zeros(len(free))
        step[free] = inverse @ gradients.sum(1)
        if np.abs(step).max() < 1e-6:
            return CalibrationFit(float(parameters[0]), parameters[1:], inverse @ gradients, np.diag(inverse))
        while (tried := at(parameters + step))[0] < likelihood - 1e-9:
            step /= 2
        parameters, (likelihood, new) = parameters + step, tried
    return None
