"""The C kernels and the three published models, on synthetic patients. One thread on both sides, unless it says two."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from benchmarks.pipeline import boost, candidates, fastcan_picks, twenty_settings
from benchmarks.timing import Row, Work, compare, peak_mb, seconds
from desktop_app import core
from desktop_app.models import AEPNNClassifier, NLPNNClassifier, PNFSClassifier
from desktop_app.models.polynomial.network import FirstLayer

STORED, ASKED = 30_000, 10_000


def patients(rows: int, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian inputs, and an outcome with linear effects, products and noise that keeps every boosting round busy."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, inputs))
    score = X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4] * X[:, 5] * X[:, 6]
    return X, (score + rng.logistic(size=rows) > 1).astype(int)


def share_of_matrix_rate(row: Row, operations: float, dtype: type) -> Row:
    square = np.ones((1000, 1000), dtype)
    rate = 2e9 / seconds(lambda: square @ square, 5)
    share = f"{operations / row.ours / rate:.0%} of the {rate / 1e9:.0f} GFLOP/s of {square.dtype} matrix products"
    return replace(row, note="; ".join(filter(None, [row.note, share])))


def on_two_threads(work: str, call: Work) -> Row:
    one = seconds(call, 5)
    with threadpool_limits(2):
        return Row(f"{work}, two threads", seconds(call, 5), "one thread", one)


def scoring() -> Iterator[Row]:
    for inputs, target in ((12, 8), (48, 3)):
        X, y = patients(STORED + ASKED, inputs)
        neighbours = KNeighborsClassifier(algorithm="brute").fit(X[:STORED], y[:STORED])
        model = PNFSClassifier(width=0.1, relevance=False).fit(X[:STORED], y[:STORED])
        work = f"PNFS scoring, {ASKED:,} against {STORED:,} × {inputs}"
        ours, theirs = (partial(each.predict_proba, X[STORED:]) for each in (model, neighbours))
        row = compare(work, ours, "brute-force nearest neighbours", theirs, target, note="the paper's formula")
        # A pair takes a multiply-add for each input, and five for the exponential and the sum.
        yield share_of_matrix_rate(row, 2.0 * (inputs + 5) * STORED * ASKED, np.float32)
        yield on_two_threads(work, ours)
        tuned = partial(PNFSClassifier().fit(X[:STORED], y[:STORED]).predict_proba, X[STORED:])
        yield replace(row, ours=seconds(tuned), peak_mb=peak_mb(tuned), note="default settings")


def online() -> Iterator[Row]:
    X, y = patients(300_200, 12)
    for learning in ("lazy", "self"):
        times = []
        for stored in (300, 300_000):
            model = PNFSClassifier(learning, width=0.1, relevance=False).fit(X[:stored], y[:stored])
            times.append(seconds(lambda m=model: [m.partial_fit(X[[-i]], y[[-i]]) for i in range(1, 101)]) / 100)
        yield Row(f"PNFS online ({learning}), one patient more than 300,000", times[1], "than 300", times[0])


def networks() -> Iterator[Row]:
    X, y = patients(6000, 40)
    signs, first = 2.0 * y - 1, FirstLayer.learn(X, len(X), 48).nodes(X)
    last, earlier, width, selections = first, first, first.shape[1], []
    for layer in (2, 3):
        ours = partial(core.select_products, last, first, signs, width, earlier=earlier)
        pairs, matrix = candidates(last, first, earlier)
        theirs = partial(fastcan_picks, matrix, signs, earlier.shape[1] - 1, width)
        picks = ours().pairs
        # Nodes are compared, not pairs: (ab)c and (ac)b are one node, and rounding decides which name fastcan gives it.
        agree = np.allclose(core.expand(last, first, picks), core.expand(last, first, pairs[theirs()]))
        same = "the same picks" if agree else "DIFFERENT PICKS"
        row = compare(f"OLS selection, 6,000 × 40, layer {layer}", ours, "fastcan", theirs, 25, note=same)
        yield share_of_matrix_rate(row, 2.0 * len(X) * len(pairs) * (earlier.shape[1] + width + 1), np.float64)
        yield on_two_threads(row.work, ours)
        selections.append(row.peer_seconds)
        last = core.expand(last, first, picks)
        earlier = np.hstack([earlier, last])

    fixed = partial(NLPNNClassifier(depth=3, alpha=0.01).fit, X, y)
    yield Row("NLPNN, a whole fit at Δ = 3", seconds(fixed), "fastcan's layer 2", selections[0], 3, peak_mb(fixed))
    for work, model, peer, target in (
        ("NLPNN, 20 settings", NLPNNClassifier(), twenty_settings, 10),
        ("AEPNN, ten rounds at Δ = 3", AEPNNClassifier(depth=3, alpha=0.01, rounds=10), boost, 5),
    ):
        ours = partial(model.fit, X, y)
        yield Row(
            work, seconds(ours), "scikit-learn and fastcan", seconds(partial(peer, X, y), 1), target, peak_mb(ours)
        )
        yield on_two_threads(work, ours)


def sizes() -> Iterator[Row]:
    X, y = patients(200, 8)
    yield on_two_threads("NLPNN on 200 × 8", partial(NLPNNClassifier().fit, X, y))
    many_levels = pd.DataFrame(patients(6000, 12)[0]).astype({11: str})
    # A fixed depth, or a longer cohort would choose a deeper network and do more than ten times the work.
    boosted = AEPNNClassifier(depth=3, alpha=0.01, rounds=10)
    for name, model in (("NLPNN", NLPNNClassifier()), ("AEPNN at Δ = 3", boosted), ("PNFS", PNFSClassifier())):
        base = seconds(partial(model.fit, *patients(6000, 12)))
        for shape, table, outcome in (
            ("60,000 × 12", *patients(60_000, 12)),
            ("6,000 × 120", *patients(6000, 120)),
            ("200 × 2,000", *patients(200, 2000)),
            ("6,000 × 12, one input of 6,000 levels", many_levels, patients(6000, 12)[1]),
        ):
            fit = partial(model.fit, table, outcome)
            taken = seconds(fit, 1)
            growth = f"{taken / base:.1f} times its fit of 6,000 × 12"
            yield Row(f"{name} fit, {shape}", taken, peak_mb=peak_mb(fit), note=growth)


def run(cohorts: Path | None) -> Iterator[Row]:
    with threadpool_limits(1):
        for rows in (scoring, online, networks, sizes):
            yield from rows()
