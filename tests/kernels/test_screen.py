import numpy as np
import pytest

from lawsmith.kernels.screen import Queries, screen, unit_features

ROWS, COUNT = 96, 1500  # more features than one tile holds


def bank(rng, **fields):
    values = rng.normal(1, 1, (COUNT, ROWS))
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return unit_features(values, np.arange(COUNT), np.full(COUNT, np.nan), np.zeros(COUNT))._replace(**fields)


def by_lstsq(columns, target):
    A = np.transpose(columns).reshape(ROWS, -1)
    weights = np.linalg.lstsq(A, target)[0]
    return np.sum((target - A @ weights) ** 2), weights


def single(target, pool=None, key=0.0):
    members = np.array([[-1 if pool is None else 0]])
    pool = np.ones((1, ROWS)) if pool is None else pool[None]
    return Queries(target[None], np.ones((1, ROWS)), pool, members, np.array([key]))


@pytest.mark.parametrize(("scale", "gain"), [(1, 1), (1e-100, 1e100), (1e100, 1e-100)])
def test_picks_are_those_of_least_squares(scale, gain):
    rng = np.random.default_rng(0)
    features, pool, multipliers = bank(rng), rng.normal(size=(4, ROWS)), rng.uniform(0.5, 2, (3, ROWS))
    pool[3] = pool[0] - 2 * pool[1]
    members = np.array([[0, 1, 3], [-1, 2, -1], [-1, -1, -1]])
    targets = 9 * multipliers * features.values[[7, 1100, 1499]] + pool[0] + 0.3 * rng.normal(size=(3, ROWS))
    queries = Queries(targets * scale, multipliers * gain, pool * gain, members, np.zeros(3))
    picks = screen(features, queries, 4, ROWS, 0.0)
    for query, target in enumerate(targets):
        basis = [pool[member] for member in members[query] if member >= 0]
        fits = [by_lstsq([*basis, multipliers[query] * feature], target) for feature in features.values]
        best = np.argsort([error for error, _ in fits])[:4]
        np.testing.assert_array_equal(picks.features[query], best)
        np.testing.assert_allclose(picks.scores[query] / scale**2, [fits[f][0] for f in best], 1e-4)
        np.testing.assert_allclose(picks.weights[query] * gain / scale, [fits[f][1][-1] for f in best], 1e-4)
        assert picks.before[query] / scale**2 == pytest.approx(by_lstsq(basis, target)[0])


def test_length_and_a_wrong_dimension_are_priced_in_bits():
    rng = np.random.default_rng(1)
    features = bank(rng, keys=np.zeros(COUNT))
    features.values[[5, 1200]], features.squares[[5, 1200]] = features.values[0], features.squares[0]
    features.bits[[0, 5, 1200]], features.keys[5] = [12, 2, 4], 1.5
    picks = screen(features, single(features.values[0] + 0.01 * rng.normal(size=ROWS)), 3, 50, 6.0)
    assert picks.features[0].tolist() == [1200, 5, 0]
    np.testing.assert_allclose(50 / 2 * np.log2(picks.scores[0] / picks.scores[0, 0]), [0, 4, 8], atol=0.01)


def test_a_feature_already_in_the_basis_gains_nothing():
    rng = np.random.default_rng(2)
    features = bank(rng).take(slice(2))
    picks = screen(features, single(rng.normal(size=ROWS), features.values[0].astype(float)), 3, ROWS, 0.0)
    assert picks.features[0].tolist() == [1, 0, -1]
    assert picks.scores[0, 1] == pytest.approx(picks.before[0], rel=1e-4)


def test_an_undefined_row_does_not_spoil_a_query():
    features = bank(np.random.default_rng(3))
    queries = single(features.values[9].astype(float))
    queries.targets[0, 4] = queries.multipliers[0, 4] = np.nan
    picks = screen(features, queries, 1, ROWS, 0.0)
    assert (picks.features[0, 0], picks.weights[0, 0]) == pytest.approx((9, 1), rel=1e-4)


def test_weights_apply_to_the_features_as_given():
    values = np.random.default_rng(4).normal(size=(3, ROWS)) * [[1], [1e-20], [1e20]]
    features = unit_features(values, np.array([2, 1]), np.zeros(3), np.zeros(3))
    picks = screen(features, single(5 * values[1]), 1, ROWS, 0.0)
    assert (picks.features[0, 0], picks.weights[0, 0]) == pytest.approx((1, 5), rel=1e-4)
