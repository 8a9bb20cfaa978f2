"""What an analyst would use instead. Each learns from X and y on one thread, and returns the risks of `new`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

Learner = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]


def logistic(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """Ten ridge penalties, tuned by five-fold log loss."""
    tuned = LogisticRegressionCV(l1_ratios=[0], scoring="neg_log_loss", max_iter=300, use_legacy_attributes=False)
    return _on_numbers(tuned, X).fit(X, y).predict_proba(new)


def forest(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return _on_numbers(RandomForestClassifier(n_estimators=500, random_state=0), X).fit(X, y).predict_proba(new)


def lightgbm(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    from lightgbm import LGBMClassifier

    return np.asarray(LGBMClassifier(n_jobs=1, verbosity=-1).fit(_numbered(X), y).predict_proba(_numbered(new)))


def catboost(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    from catboost import CatBoostClassifier

    # Its levels cannot be NaN. The codes serve, since both tables have the same categories.
    nominal = _numbered(X).select_dtypes("category").columns.tolist()
    X, new = (table.assign(**{name: table[name].cat.codes for name in nominal}) for table in map(_numbered, (X, new)))
    trees = CatBoostClassifier(cat_features=nominal, thread_count=1, silent=True, allow_writing_files=False)
    return trees.fit(X, y).predict_proba(new)


PEERS: dict[str, Learner] = {"CatBoost": catboost, "LightGBM": lightgbm, "Forest": forest, "Logistic": logistic}


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    """The boosting libraries refuse some characters in column names."""
    return table.set_axis(range(table.shape[1]), axis=1).add_prefix("input")


def _on_numbers(model: BaseEstimator, X: pd.DataFrame) -> Pipeline:
    is_level = (X.dtypes == "category").to_numpy()
    measured = Pipeline([("fill", SimpleImputer(strategy="median", add_indicator=True)), ("scale", StandardScaler())])
    flags = OneHotEncoder(max_categories=30, handle_unknown="infrequent_if_exist", sparse_output=False)
    columns = ColumnTransformer([("numbers", measured, ~is_level), ("levels", flags, is_level)])
    return Pipeline([("columns", columns), ("model", model)])
