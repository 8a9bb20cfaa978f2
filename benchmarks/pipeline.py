"""The peers of NLPNN and AEPNN: the same jobs done with scikit-learn and fastcan, on one validation split."""

from itertools import product

import numpy as np
from fastcan import FastCan
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.preprocessing import PolynomialFeatures, scale

from desktop_app.models.polynomial.search import ALPHAS, DEPTHS


def candidates(last: np.ndarray, first: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs whose products can be new, and the earlier nodes beside those products. fastcan adds the constant."""
    if last is first:
        pairs = np.column_stack(np.triu_indices(first.shape[1] - 1)) + 1
        return pairs, PolynomialFeatures(include_bias=False).fit_transform(first[:, 1:])
    pairs = np.array(list(product(range(last.shape[1]), range(1, first.shape[1]))))
    return pairs, np.hstack([earlier[:, 1:], last[:, pairs[:, 0]] * first[:, pairs[:, 1]]])


def fastcan_picks(matrix: np.ndarray, target: np.ndarray, earlier: int, count: int) -> np.ndarray:
    """Which of the products after the `earlier` columns are picked, in order."""
    selector = FastCan(earlier + count, indices_include=list(range(earlier)), verbose=0)
    return selector.fit(matrix, target).indices_[earlier:] - earlier


def grow(X: np.ndarray, y: np.ndarray, depth: int, rows: np.ndarray) -> np.ndarray:
    """Every patient's nodes, picked on `rows`."""
    first = last = nodes = np.column_stack([np.ones(len(X)), PCA(whiten=True).fit(X[rows]).transform(X)])
    for _ in range(depth - 2):
        matrix, earlier = candidates(last, first, nodes)[1], nodes.shape[1] - 1
        last = scale(matrix[:, earlier + fastcan_picks(matrix[rows], y[rows], earlier, first.shape[1])])
        nodes = np.hstack([nodes, last])
    return nodes


def twenty_settings(X: np.ndarray, y: np.ndarray) -> SGDClassifier:
    cut, width = len(y) * 4 // 5, X.shape[1] + 1
    nodes, losses = grow(X, y, max(DEPTHS), np.arange(cut)), {}
    for depth, alpha in product(DEPTHS, ALPHAS):
        own = nodes[:, : (depth - 1) * width]
        margins = (
            SGDClassifier(alpha=alpha, random_state=0).fit(own[:cut], y[:cut]).decision_function(own[cut:])[:, None]
        )
        losses[depth, alpha] = log_loss(y[cut:], LogisticRegression().fit(margins, y[cut:]).predict_proba(margins))
    depth, alpha = min(losses, key=losses.__getitem__)
    return SGDClassifier(alpha=alpha, random_state=0).fit(grow(X, y, depth, np.arange(len(y))), y)


def boost(X: np.ndarray, y: np.ndarray) -> None:
    """Ten rounds at depth 3, for validation and then on everyone. fastcan takes no weights, so it gets a resample."""
    rng = np.random.default_rng(0)
    for count in (len(y) * 4 // 5, len(y)):
        weights = np.ones(count)
        for _ in range(10):
            nodes = grow(X, y, 3, rng.choice(count, count, p=weights / weights.sum()))
            network = SGDClassifier(alpha=0.01, random_state=0).fit(nodes[:count], y[:count], sample_weight=weights)
            wrong = network.predict(nodes)[:count] != y[:count]
            error = np.average(wrong, weights=weights)
            weights = weights / np.where(wrong, 2 * error, 2 * (1 - error))
