import numpy as np
import pandas as pd
import pytest

from lawsmith import DCSR, LawsmithError, SymbolicRegressor

RNG = np.random.default_rng(0)
SMALL = DCSR(population=200, generations=20, runs=2)


def table(**ranges):
    return pd.DataFrame({name: RNG.uniform(*bounds, 300) for name, bounds in ranges.items()})


def fitted(X, y, units=None, **settings):
    return SymbolicRegressor(units, **{"method": "dcsr", "n_jobs": 1, "effort": 0.3, **settings}).fit(X, y)


def test_invariant_mass():
    X = table(px=(-50, 50), py=(-50, 50), pz=(-50, 50), E=(90, 150))
    model = fitted(X, X.E**2 - X.px**2 - X.py**2 - X.pz**2, {"*": "GeV", "y": "GeV**2"}, loss="absolute")
    assert model.best_.verdict == "exact" and model.best_.size <= 12


def test_a_vector_of_dimensions_at_magnitudes_beyond_single_precision():
    X = table(G=(6e-11, 7e-11), M=(1e29, 1e31), m=(1e29, 1e31), r=(1e10, 1e12))
    units = {"G": "m**3/kg/s**2", "M": "kg", "m": "kg", "r": "m", "y": "s"}
    y = 2 * np.pi * np.sqrt(X.r**3 / (X.G * (X.M + X.m)))
    model = fitted(X, y.to_numpy(), units, constants="dimensionless", loss="relative_absolute")
    assert model.best_.verdict == "exact"


def test_a_target_that_needs_a_constant_with_a_unit():
    X = table(t=(1, 3))
    assert fitted(X, 4.905 * X.t.to_numpy() ** 2, {"t": "s", "y": "m"}).best_.verdict == "exact"


def test_a_users_operator():
    X = table(a=(1, 3), b=(1, 3))
    operators = ["+", "hypot(a, b) = sqrt(a**2 + b**2)"]
    model = fitted(X, np.hypot(X.a, X.b).to_numpy() + X.a.to_numpy(), {"*": "m"}, operators=operators)
    assert model.best_.verdict == "exact" and "hypot" in str(model.best_)


def test_a_users_loss_steers_selection():
    """Most rows follow a + b; a loss that sees only the others must find a*b."""
    X = table(a=(3, 5), b=(3, 5))
    y = np.where(np.arange(300) % 4, X.a + X.b, X.a * X.b + 10 * X.a)

    def loss(y, prediction):
        return np.abs(y - prediction) * (y > 20)

    model = fitted(
        X, y, loss=loss, method=DCSR(population=200, generations=25), operators="+ - *", effort=0.1
    )
    assert min(own.loss for own in model.front_) < 1e-6


def test_a_seed_repeats_on_any_number_of_threads():
    X = table(a=(1, 3), b=(1, 3))
    y = np.tanh(X.a - X.b).to_numpy() + RNG.normal(0, 0.1, 300)
    fronts = [[str(own) for own in fitted(X, y, method=SMALL, n_jobs=n).front_] for n in (1, 2)]
    assert fronts[0] == fronts[1]


def test_history_and_the_reasons_to_stop():
    X, y, curves = table(a=(1, 3)), RNG.normal(size=300), {}
    model = fitted(
        X, y, method=DCSR(population=50, generations=7, runs=3, history=curves.__setitem__), loss="squared"
    )
    assert model.result_.stopped == "converged"
    assert {run: len(losses) for run, losses in curves.items()} == {0: 7, 1: 7, 2: 7}
    assert curves[0][-1] == pytest.approx(y.std(), rel=0.2)
    assert fitted(X, y, effort=0.01).result_.stopped == "effort"


def test_large_tournaments_are_paid_for_and_a_task_keeps_within_the_budget():
    X, y = table(a=(1, 3)), RNG.normal(size=300)

    def generations(tournament):
        curves = {}
        method = DCSR(tournament=tournament, generations=10_000, history=curves.__setitem__)
        fitted(X, y, method=method, effort=0.002)
        return len(curves[0])

    assert 2 * generations(1000) < generations(2) < 100


@pytest.mark.parametrize(
    "settings",
    [
        {"population": 1},
        {"tournament": 2000},
        {"mutation": 1.5},
        {"runs": 0},
        {"probabilities": {"+": -1}},
        {"full": "no"},
        {"history": []},
    ],
)
def test_bad_parameters_are_named(settings):
    with pytest.raises(LawsmithError, match=next(iter(settings))[:9]):
        DCSR(**settings)


def test_a_probability_for_an_operator_that_is_not_in_use():
    with pytest.raises(LawsmithError, match="step, which is not among"):
        fitted(table(a=(1, 3)), RNG.normal(size=300), method=DCSR(probabilities={"step": 0.1}))
