"""The marginal likelihood, against integration by brute force."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from lawsmith.model.evidence import evidence, is_logarithmic, misfit_kernels, probabilities

X = np.linspace(1, 2, 30)


def least_squares(y, degree, width=5.0):
    """The residuals, and the Jacobian times the prior's width."""
    basis = np.vander(X - X.mean(), degree + 1).T
    return y - np.linalg.lstsq(basis.T, y)[0] @ basis, width * basis


def integrated_bits(residuals, jacobian):
    """The constants are integrated exactly, and the noise's logarithm on a grid."""
    sizes = residuals.std() * np.geomspace(0.3, 4, 80)
    covariances = (size**2 * np.eye(len(X)) + jacobian.T @ jacobian for size in sizes)
    return -logsumexp([multivariate_normal(cov=each).logpdf(residuals) for each in covariances]) / np.log(2)


@pytest.mark.parametrize("noise", [0.01, 0.3])
def test_odds_between_forms_are_those_of_the_integral(noise):
    y = 2 + 3 * X + 0.4 * X**2 + noise * np.random.default_rng(0).normal(size=len(X))
    fits = [least_squares(y, degree) for degree in range(5)]
    found, expected = [evidence(*fit).bits for fit in fits], [integrated_bits(*fit) for fit in fits]
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=0.2)


def test_a_change_of_unit_moves_every_form_alike():
    residuals, jacobian = least_squares(np.sin(5 * X), 2)
    kernels = misfit_kernels(X[None])
    plain = evidence(residuals, jacobian, kernels, null_spread=1.0)
    scaled = evidence(1e-20 * residuals, 1e-20 * jacobian, kernels, null_spread=1e-20)
    assert scaled.bits - plain.bits == pytest.approx(len(X) * np.log2(1e-20))


def test_imitating_a_slight_smooth_misfit_gains_little():
    y = 3 * X + 0.02 * np.exp(2 * (X - 1.5)) + 2e-5 * np.random.default_rng(0).normal(size=len(X))

    def gain(kernels):
        line, cubic = (evidence(*least_squares(y, degree), kernels, null_spread=y.std()) for degree in (1, 3))
        return line.bits - cubic.bits

    assert gain(()) > 80
    assert gain(misfit_kernels(X[None])) < gain(()) / 5


@pytest.mark.parametrize(("bend", "is_misfit"), [(0.0, False), (0.5, True)])
def test_misfit_is_reported_only_where_there_is_some(bend, is_misfit):
    y = 3 * X + bend * (X - 1.5) ** 2 + 0.01 * np.random.default_rng(1).normal(size=len(X))
    found = evidence(*least_squares(y, 1), misfit_kernels(X[None]), null_spread=y.std())
    assert (found.misfit > 0.5) == is_misfit
    assert found.noise == pytest.approx(0.01, rel=0.3)


def test_a_gross_misfit_is_no_excuse():
    y = 3 * X + np.sin(9 * X)
    fit = least_squares(y, 1)
    assert evidence(*fit, misfit_kernels(X[None]), null_spread=y.std()).bits == pytest.approx(
        evidence(*fit).bits, abs=1
    )


def test_nothing_is_gained_below_the_last_digit():
    residuals, jacobian = least_squares(np.random.default_rng(0).normal(size=len(X)), 1)
    close, closer = (evidence(size * residuals, jacobian, floor=0.01).bits for size in (1e-4, 1e-12))
    assert closer == pytest.approx(close, abs=0.01)


def test_error_bars_that_are_met_raise_the_evidence():
    fit = least_squares(0.1 * np.random.default_rng(0).normal(size=len(X)), 1)
    assert evidence(*fit, known=0.1).bits < evidence(*fit).bits - 1
    assert evidence(*fit, known=0.01).bits == pytest.approx(evidence(*fit).bits + 2)  # to rescale them


def test_probabilities_leave_room_for_a_form_not_found():
    assert probabilities([1000, 1001], unfound_bits=1001) == pytest.approx([0.5, 0.25])


def test_a_column_is_logarithmic_if_it_is_spaced_so():
    assert is_logarithmic(np.geomspace(1, 1000, 9))
    assert not any(map(is_logarithmic, [np.linspace(1, 1000, 9), np.arange(-3.0, 9), np.ones(4)]))


def test_bars_made_from_the_values_are_no_misfit():
    mean = 4000 * np.exp(-2 * X)
    y = np.random.default_rng(0).poisson(mean)
    weights, basis = 1 / np.sqrt(y), np.array([mean, X * mean])
    residuals = (y - np.linalg.lstsq((basis * weights).T, y * weights)[0] @ basis) * weights
    kernels = misfit_kernels(X[None], weights)
    assert (
        evidence(residuals, basis * weights, kernels, null_spread=(y * weights).std(), known=1.0).misfit < 0.6
    )


def test_a_slope_that_has_overflowed_is_dear_and_does_not_hang():
    residuals, *slopes = np.random.default_rng(0).normal(size=(4, 40))
    overflowed = np.array(slopes)
    overflowed[0, 0] = np.inf
    assert evidence(residuals, np.array(slopes)).bits + 100 < evidence(residuals, overflowed).bits < np.inf
