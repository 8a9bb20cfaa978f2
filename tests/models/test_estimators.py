import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from desktop_app.models import AEPNNClassifier, HybridClassifier, NLPNNClassifier, PNFSClassifier

QUICK = [
    HybridClassifier(),
    NLPNNClassifier(depth=3, alpha=0.01),
    AEPNNClassifier(depth=2, alpha=0.01, rounds=2),
    PNFSClassifier(),
]


@parametrize_with_checks([*QUICK, PNFSClassifier(learning="self", width=0.1, relevance=False)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (NLPNNClassifier(depth=1), "depth"),
        (NLPNNClassifier(alpha=0), "alpha"),
        (NLPNNClassifier(max_width=0), "max_width"),
        (AEPNNClassifier(rounds=0), "rounds"),
        (PNFSClassifier(learning="eager"), "learning"),
        (PNFSClassifier(width=-1), "width"),
        (PNFSClassifier(functions=1), "functions"),
    ],
)
def test_a_wrong_setting_is_named(estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(np.arange(40.0)[:, None], np.arange(40) % 2)


def test_workers_fit_the_same_models():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)))
    y = np.where(X[0] > 0, "sick", "well")
    fitted = Parallel(n_jobs=2)(delayed(estimator.fit)(X, y) for estimator in QUICK)
    for estimator, remote in zip(QUICK, fitted, strict=True):
        assert_allclose(remote.predict_proba(X), clone(estimator).fit(X, y).predict_proba(X), atol=1e-6)
