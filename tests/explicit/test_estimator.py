"""The regressor among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from explicit.tables import draw, fitted
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from lawsmith import LawsmithError, SymbolicRegressor


@parametrize_with_checks([SymbolicRegressor(effort=0.01, operators="+ *", breaks=0, n_jobs=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipelines_and_cross_validation():
    X = draw(a=(1, 4), b=(1, 4))
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), SymbolicRegressor())
    np.testing.assert_allclose(cross_val_score(pipeline, X, X.a / X.b, cv=3), 1.0)


def test_predict_matches_columns_by_name_and_needs_only_those_used():
    X = draw(a=(1, 4), b=(1, 4), c=(1, 4))
    model = pickle.loads(pickle.dumps(fitted(X, X.a / X.c)))
    for rows in (X[["c", "a"]], X.to_numpy(), X.assign(note="text")):
        np.testing.assert_allclose(model.predict(rows), X.a / X.c)
    with pytest.raises(LawsmithError, match="'c'"):
        model.predict(X[["a", "b"]])


def test_awkward_column_names():
    X = draw(**dict.fromkeys(["I", "E", "lambda", "pi", "θ", "mass (kg)"], (1, 4)))
    y = np.pi * X.prod(axis=1)
    best = fitted(X, y).best_
    assert {symbol.name for symbol in best.to_sympy().free_symbols} == set(X)
    np.testing.assert_allclose(best.predict(X), y)


def test_several_targets():
    X = draw(a=(1, 4), b=(1, 4))
    Y = pd.DataFrame({"product": X.a * X.b, "ratio": X.a / X.b})
    model = SymbolicRegressor().fit(X, Y)
    assert [f"{own.target} = {own}" for own in model.best_] == ["product = a*b", "ratio = a/b"]
    np.testing.assert_allclose(model.predict(X), Y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"units": {"aa": "m"}}, "did you mean 'a'"),
        ({"units": {"a": "metr"}}, "met"),
        ({"operators": ["sqr"]}, "did you mean 'sqrt'"),
        ({"method": "gp"}, "method"),
        ({"effort": 0}, "effort"),
        ({"max_size": 1000}, "max_size"),
        ({"known": {"q": "lots"}}, "'q'"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    X = draw(20, a=(1, 4))
    with pytest.raises(LawsmithError, match=message):
        SymbolicRegressor(**settings).fit(X, X.a.to_numpy())
