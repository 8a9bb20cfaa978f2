"""What a fit does before and after its nodes, so that gaps are no evidence and risks are calibrated."""

import numpy as np

from desktop_app.models.hybrid.layer import most_relevant
from desktop_app.models.hybrid.network import Belief
from desktop_app.models.hybrid.output import Family, Output
from desktop_app.models.hybrid.posterior import strongest_evidence
from desktop_app.models.patients import FEWEST
from desktop_app.models.predictor import softmax

GAP_FLAGS = Family(3.0)
MOST_FLAGS = 64
CALIBRATION_ROWS = 2000
TRUST_IN_SLOPE = 4.0  # the precision of the prior that the scores need no stretching


def association(columns: np.ndarray, y: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Each centred column's χ² with the class that it tells best."""
    classes = np.eye(y.max() + 1)[y]
    classes -= worth @ classes / worth.sum()
    spread = np.einsum("ij,ij,i->j", columns, columns, worth)[:, None] * (worth @ classes**2 / worth.sum())
    return np.asarray(((columns.T @ (classes * worth[:, None])) ** 2 / (spread + 1e-9)).max(1))


def absorb_gaps(output: Output, values: np.ndarray) -> np.ndarray:
    """Add flags of the gaps that track the outcome, and return their places. They are dropped after the fit.

    Without them, other nodes would learn to spot filled values, and a skipped test would become a symptom.
    """
    gaps = np.isnan(values)
    flags = gaps[:, gaps.any(0)].astype(np.float32)
    flags -= flags.mean(0)
    output.report()
    telling = association(flags, output.y, output.worth)
    beyond_chance = telling > 2 * np.log1p(flags.shape[1])
    return output.add(flags[:, most_relevant(telling, beyond_chance, MOST_FLAGS)], GAP_FLAGS)


def calibration(output: Output, flags: np.ndarray, intercepts: np.ndarray) -> tuple[float, np.ndarray]:
    """The stretch and the shift of the scores that best fit each patient when left out, and without the gap flags.

    Laplace's approximation is too timid where the classes nearly separate, and nodes chosen on the same patients too
    bold. Leaving a patient out takes one Newton step, not a refit.
    """
    rows = slice(None, None, -(-len(output.y) // CALIBRATION_ROWS))
    nodes, worth, y = np.asfortranarray(output.nodes[rows]), output.worth[rows], output.y[rows]
    left_out, unflagged = output.scores[rows] - intercepts, output.scores - intercepts
    for head in output.heads:
        # Unweighted, so that the patient's other rows leave too.
        residual, curvature = (part[rows] / worth for part in output.slopes(head))
        spread = head.posterior.spread(nodes)
        of_flags = output.nodes[:, flags] @ head.weights[flags]
        unflagged[:, head.of_class] -= of_flags
        left_out[:, head.of_class] -= of_flags[rows] + residual * spread / np.maximum(1 - curvature * spread, 0.05)

    stretch, shift = 1.0, intercepts.copy()
    observed, counts = worth @ left_out[np.arange(len(y)), y], np.bincount(output.y, output.worth)
    for _ in range(6):
        risks = softmax(shift + stretch * left_out)
        expected = (risks * left_out).sum(1)
        gradient = observed - worth @ expected - TRUST_IN_SLOPE * (stretch - 1)
        information = worth @ ((risks * left_out**2).sum(1) - expected**2) + TRUST_IN_SLOPE
        stretch = max(stretch + np.clip(gradient / information, -0.4, 0.4), 0.25)
        risks = softmax(shift + stretch * unflagged)
        move = (counts - output.worth @ risks) / (output.worth @ (risks * (1 - risks)) + 1) * (1 - 1 / len(counts))
        shift += move - move[0]
    return float(stretch), shift - stretch * intercepts


def beliefs(output: Output, kept: np.ndarray, patients: float, stretch: float, shift: np.ndarray) -> tuple[Belief, ...]:
    """The posterior of the `kept` nodes' weights, for scores that are stretched and then shifted."""
    found = []
    for head in output.heads:
        weights, penalty = stretch * head.weights[kept], head.penalties[output.group[kept]]
        weights[0] += shift[head.of_class]
        evidence = strongest_evidence(output.hessian(head)[np.ix_(kept, kept)], penalty, max(int(patients / FEWEST), 1))
        found.append(Belief(weights, penalty / stretch**2, (evidence / stretch).astype(np.float32)))
    return tuple(found)
