"""The hybrid as a predictor: how its network's scores are explained."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from desktop_app.models.explanations import Rule
from desktop_app.models.hybrid.layer import Encoded, summed_by
from desktop_app.models.hybrid.network import Network
from desktop_app.models.hybrid.output import head_classes
from desktop_app.models.hybrid.prototypes import logarithmic_mean
from desktop_app.models.hybrid.sentences import sentence
from desktop_app.models.hybrid.training import Training
from desktop_app.models.hybrid.updating import updated
from desktop_app.models.predictor import Cohort, Predictor, log_odds
from desktop_app.progress import Progress, Step, silent

IMPORTANCE_ROWS = 500
LEAST_EFFECT = 0.1  # of a rule that is worth telling


@dataclass(frozen=True, eq=False)
class Hybrid(Predictor):
    network: Network

    def __post_init__(self) -> None:
        super().__post_init__()
        self.network.check(len(self.inputs), len(self.encoding.owner))

    @classmethod
    def _learn(cls, cohort: Cohort, progress: Progress) -> Self:
        training = Training(cohort, progress)
        model = cls(cohort.encoding, np.zeros(len(cohort.encoding.inputs)), training.run())
        rows = slice(None, None, -(-len(cohort.y) // IMPORTANCE_ROWS))
        values, classes = training.values[rows], head_classes(cohort.classes)
        variance = sum(model._contributions(values, np.full(len(values), c)).var(0) for c in classes) / len(classes)
        progress(Step(1.0))
        return replace(model, importance=np.sqrt(variance))

    def learn_more(
        self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None, progress: Progress = silent
    ) -> Self:
        """A new model that has also learned from these patients, by Bayes' rule."""
        values = self.inputs.values(X)
        network = updated(self.network, Encoded.of(self.encoding, values), values, np.asarray(y), groups, progress)
        return replace(self, network=network)

    def rules(self) -> tuple[Rule, ...]:
        """Strongest first. Each adds its effect to those of the inputs' own shapes."""
        rules = self.network.rules
        weights = self.network.weights[len(self.network.weights) - len(rules) :]
        told = (
            Rule(sentence(self.encoding, rules.conditions(k)), float(weight), c)
            for (k, c), weight in np.ndenumerate(weights)
            if abs(weight) >= LEAST_EFFECT
        )
        return tuple(sorted(told, key=lambda rule: -abs(rule.effect)))

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return self.network.scores(Encoded.of(self.encoding, values), values)

    def _variance(self, values: np.ndarray) -> np.ndarray:
        return self.network.variance(Encoded.of(self.encoding, values), values)

    def _effect(self, j: int, values: np.ndarray, of_class: int) -> np.ndarray:
        """With the other inputs held at the cohort's mean, so that the shape is input j's own."""
        probes = self._blank(len(values) + 1)
        probes[1:, j] = values
        z = self.encoding.with_gaps(probes)
        held = Encoded(np.nan_to_num(z), np.isnan(z) * self._nobody[0].variance)
        odds = log_odds(self.network.scores(held, probes))[:, of_class]
        return np.asarray(odds[1:] - odds[0])

    def _contributions(self, values: np.ndarray, of_class: np.ndarray) -> np.ndarray:
        patients, (blank, blank_scores) = Encoded.of(self.encoding, values), self._nobody
        scores, rows = self.network.scores(patients, values), np.arange(len(values))
        mixture = _mixture(scores, blank_scores, of_class)
        credits = np.zeros(patients.z.shape, order="F")
        for layer, own in self.network.placed:
            credits += layer.credits(patients, blank, (self.network.weights[own] @ mixture.T).T)

        # A gap did nothing by itself: its credit goes to the known inputs from which it was filled.
        gaps = patients.variance > 0
        if gaps.any():
            slopes = gaps * credits * patients.z / (patients.z**2 + 0.05)
            credits = ~gaps * (credits + patients.z * self.encoding.factors.through_gaps(slopes, gaps))
        contributions = summed_by(self.encoding.owner, credits, len(self.inputs))
        for table in self.network.tables:
            half = table.read(values)[0] * mixture[:, table.of_class] / 2
            contributions[:, table.first] += half
            contributions[:, table.second] += half

        # What is left, of the gaps' curvature and of rounding, is shared by size.
        total = log_odds(scores)[rows, of_class] - log_odds(blank_scores)[0, of_class]
        size = np.abs(contributions) + 1e-12 * ~np.isnan(values)
        left = (total - contributions.sum(1)) / (size.sum(1) + 1e-300)
        return np.asarray(contributions + size * left[:, None])

    @cached_property
    def _nobody(self) -> tuple[Encoded, np.ndarray]:
        """The patient of whom nothing is known, and their scores."""
        blank = Encoded.of(self.encoding, self._blank(1))
        return blank, self.network.scores(blank, self._blank(1))


def _mixture(scores: np.ndarray, blank: np.ndarray, of_class: np.ndarray) -> np.ndarray:
    """Patients × classes: the sum of the scores' changes, so weighted, is the change of `of_class`'s log-odds."""
    own = of_class[:, None] == np.arange(scores.shape[1])
    after, before = (np.where(own, -1e6, each) for each in (scores, blank))
    after, before = (each - np.logaddexp.reduce(each, axis=1, keepdims=True) for each in (after, before))
    rivals = logarithmic_mean(after, before)
    return np.asarray(own - rivals / rivals.sum(1, keepdims=True))
