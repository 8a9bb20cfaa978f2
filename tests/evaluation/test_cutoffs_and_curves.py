"""What can be had from the stored bins alone matches what the rows would give."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics

from desktop_app.errors import PolyclinicError
from desktop_app.evaluation import (
    CutoffRule,
    HeldOut,
    assess,
    calibration_curve,
    decision_curve,
    evaluate,
    precision_recall_curve,
    risk_distributions,
    roc_curve,
    shifted,
)

CLASSES = ("no", "yes")
CURVES = (roc_curve, precision_recall_curve, calibration_curve, decision_curve, risk_distributions)


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    risk = expit(-1 + 1.5 * rng.normal(size=5000))
    y = (rng.random(5000) < risk).astype(int)
    return y, risk, evaluate(HeldOut.of(y, np.column_stack([1 - risk, risk])), CLASSES)


def test_counts_at_any_cutoff_are_those_of_the_rows_within_a_few(cohort):
    y, risk, evaluation = cohort
    for cutoff in np.linspace(0, 1, 41):
        result = assess(evaluation, cutoff)
        assert np.abs(result.confusion - metrics.confusion_matrix(y, risk >= cutoff)).max() <= 6
        assert result.per_class[0].per_thousand.total == 1000
        assert result.per_class[0].per_thousand.sick == round(1000 * y.mean())


def test_each_rule_gives_what_it_asks_for(cohort):
    y, risk, evaluation = cohort

    def called(kind, value):
        return risk >= CutoffRule(kind, value).cutoff(evaluation.overall.classes[0].bins, y.mean())

    assert 0.9 <= called("sensitivity", 0.9)[y == 1].mean() < 0.91
    assert called("sensitivity", 1)[y == 1].all() and not called("sensitivity", 1).all()
    assert 0.095 < called("capacity", 0.1).mean() <= 0.1
    assert called("capacity", 1).all() and 5 < called("capacity", 0.002).sum() < 15
    assert (called("cost", 9) == (risk >= 0.1)).all()
    assert (called("prevalence", 0) == (risk >= y.mean())).all()


@pytest.mark.parametrize("rule", [("risk", 20), ("sensitivity", 0), ("capacity", 1.5), ("cost", -1), ("risk", np.nan)])
def test_an_impossible_rule_is_refused(rule):
    with pytest.raises(PolyclinicError, match="must be"):
        CutoffRule(*rule)


def test_curves_match_the_rows(cohort):
    y, risk, evaluation = cohort
    bins = assess(evaluation).per_class[0].bins
    roc, pr, calibration, benefit, spread = (curve(bins) for curve in CURVES)

    assert np.trapezoid(roc.recall, roc.false_alarm_rate) == pytest.approx(metrics.roc_auc_score(y, risk), abs=1e-3)
    assert np.trapezoid(pr.precision, pr.recall) == pytest.approx(metrics.average_precision_score(y, risk), abs=5e-3)
    assert calibration.rows.sum() == len(y)
    assert np.mean((calibration.low < calibration.predicted) & (calibration.predicted < calibration.high)) >= 0.8
    net = [np.mean((risk >= at) * (y - (1 - y) * at / (1 - at))) for at in benefit.cutoffs]
    assert benefit.model == pytest.approx(net, abs=0.01)
    assert spread.sick == pytest.approx(np.histogram(risk[y == 1], spread.edges)[0] / y.sum(), abs=0.005)


def test_another_prevalence_gives_what_such_a_population_would(cohort):
    y, risk, evaluation = cohort
    rows = np.concatenate([np.arange(len(y)), *[np.flatnonzero(y == 0)] * 4])
    shares = np.bincount(y[rows]) / len(rows)
    moved = shifted(np.column_stack([1 - risk, risk])[rows], np.array(evaluation.assumed), shares)
    there = evaluate(HeldOut.of(y[rows], moved), CLASSES)

    for cutoff in (shares[1], 0.03, 0.3):
        predicted, real = assess(evaluation, cutoff, shares), assess(there, cutoff)
        for key in ("accuracy", "recall", "specificity", "precision", "npv", "f1"):
            assert predicted.measures[key].value == pytest.approx(real.measures[key].value, abs=0.01)
        assert predicted.per_class[0].per_thousand.sick == round(1000 * shares[1])
    assert "in the file, 3" in predicted.verdict.sentences[-1]


@given(st.integers(0, 10_000), st.integers(5, 120), st.integers(1, 5), st.sampled_from([0, 1, 12]))
def test_every_bin_pools_five_patients_and_every_figure_is_finite(seed, patients, visits, decimals):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rng.integers(1, visits + 1, patients))
    risk = expit(rng.normal(size=patients)[patient] * 3 + rng.normal(size=len(patient)) * 0.01).round(decimals)
    y = (rng.random(len(risk)) < 0.3).astype(int)

    evaluation = evaluate(HeldOut.of(y, np.column_stack([1 - risk, risk]), patient), CLASSES, cutoff=0.333)

    bins = evaluation.overall.classes[0].bins
    in_bin = bins.edges[1:-1].searchsorted(risk, "right")
    assert (np.bincount(in_bin) == bins.rows).all()
    assert min(len(set(patient[in_bin == each])) for each in set(in_bin)) >= 5
    assert not np.isin(bins.edges[1:-1], risk).any()
    for cutoff in (0, 0.333, 0.7, 1):
        assert all(0 <= e.value <= 1 for key, e in assess(evaluation, cutoff).measures.items() if key in ("f1", "npv"))
    assert all(np.isfinite(values).all() for curve in CURVES for values in vars(curve(bins)).values())


@given(st.integers(0, 10_000), st.integers(1, 60), st.integers(2, 5), st.sampled_from([0, 1, 60]))
def test_any_held_out_patients_get_finite_figures_even_where_classes_are_absent(seed, rows, classes, sharpness):
    rng = np.random.default_rng(seed)
    risks, shares = softmax(rng.normal(size=(rows, classes)) * sharpness, axis=1), rng.dirichlet([3] * classes)
    y = rng.choice(classes, rows, p=rng.dirichlet([0.4] * classes))
    by = {"half": pd.Categorical(y > 0)}

    evaluation = evaluate(HeldOut.of(y, risks), "abcde"[:classes], assumed=shares, by=by)

    for result in (assess(evaluation), assess(evaluation, shares=np.full(classes, 1 / classes))):
        assert result.confusion.sum() == rows and "nan" not in str(result.verdict)
        for part in (result, *result.per_class, *result.subgroups):
            assert all(-np.inf < e.low <= e.value + 1e-12 <= e.high + 2e-12 < np.inf for e in part.measures.values())


def test_damaged_aggregates_are_refused(cohort):
    evaluation = cohort[2]
    bins = evaluation.overall.classes[0].bins
    damages = [
        (bins, {"edges": bins.edges[::-1]}),
        (bins, {"sick": bins.sick[1:]}),
        (bins, {"healthy": -bins.healthy}),
        (evaluation.overall, {"confusion": evaluation.overall.confusion * 2}),
        (evaluation, {"assumed": (0.0, 1.0)}),
        (evaluation, {"cutoff": None}),
    ]
    for part, change in damages:
        with pytest.raises(PolyclinicError, match="damaged"):
            replace(part, **change)
