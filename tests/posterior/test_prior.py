"""What the prior charges for, and how writings are told from forms."""

import numpy as np
import pytest

from lawsmith.dimensions.units import parse_unit
from lawsmith.expressions.language import Language
from lawsmith.expressions.parse import Unknowns, parse
from lawsmith.expressions.tree import call, const, transform, var, variables
from lawsmith.model.candidate import Candidate, danger_bits
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.posterior import Posterior
from lawsmith.model.space import Space

RNG = np.random.default_rng(0)
COLUMNS, NOISE = RNG.uniform(1, 3, (2, 40)), 0.02 * RNG.normal(size=40)


def posterior(y, *texts, units=None):
    *inputs, target = [unit and parse_unit(unit).dimension for unit in units or [None] * 3]
    space = Space(tuple(inputs), target, Language.of(), True, frozenset({0, 1}))
    data = Data(space, COLUMNS, y, np.ones(len(y)), None, np.arange(len(y)))
    found = Posterior(data, Likelihood(y, data.relative_weight, 1.0, len(y)), [])
    for text in texts:
        tree = parse(text, ["x", "z"], unknowns=Unknowns())
        tree = transform(tree, lambda node: const(1.1) if node.op == "const" else node)
        found.add([Candidate(tree, 0, 0.0, 0, 0.0)])
    return found


@pytest.mark.parametrize(
    ("text", "units", "is_coincidence"),
    [
        ("a*(log(x) + 1)", ("m", "s", "kg"), True),
        ("a*log(x) + b", ("m", "s", "kg"), False),
        ("a*(x + z)", ("m", "s", "kg"), True),
        ("a*(x + z)", ("m", "m", "kg"), False),
        ("a*exp(x)", ("m", "s", "kg"), True),
        ("a*exp(b*x)", ("m", "s", "kg"), False),
        ("a*x**b", ("m", "s", "kg"), False),
        ("x/z", ("m", "s", "m/s"), False),
        ("x/z", ("m", "s", "kg"), True),
        ("x/z", None, True),
        ("a*x/z", None, False),
    ],
)
def test_a_form_that_holds_in_one_choice_of_units_alone_is_dear(text, units, is_coincidence):
    y = 2 + COLUMNS[0] + NOISE
    (given,), (pure,) = (posterior(y, text, units=each).hypotheses for each in (units, ("1", "1", "1")))
    assert (given.prior_bits > pure.prior_bits + 2) == is_coincidence


def test_equal_writings_count_once():
    y = 2 * COLUMNS[0] / (1.5 + COLUMNS[0]) + NOISE
    once = posterior(y, "a*x/(b + x)", "a + b*log(x)").forms()
    thrice = posterior(y, "a*x/(b + x)", "a + b*log(x)", "x/(a + b*x)", "a/(1 + b/x)").forms()
    assert len(thrice) == 2 and thrice[1].probability == pytest.approx(once[1].probability, rel=0.6)
    assert 0.5 < sum(form.probability for form in thrice) < 1


def test_an_exact_number_and_a_fitted_one_are_one_form():
    found = posterior(2.004 * COLUMNS[0] + NOISE, "2*x", "a*x", units=("1", "1", "1"))
    assert (len(found.hypotheses), len(found.forms())) == (2, 1)


def test_exploring_restores_a_dropped_term_and_drops_an_idle_one():
    found = posterior(0.4 + 3 * COLUMNS[0] + NOISE, "a*x + b*z")
    found.explore(40)
    best = found.forms()[0].candidate
    assert (variables(best.tree), best.parameters) == ([0], 2)


def test_no_exponent_is_fitted_on_a_column_that_goes_negative():
    space = Space((None, None), None, Language.of(), True, frozenset({0}))
    data = Data(space, COLUMNS - [[0], [2]], NOISE, np.ones(40), None, np.arange(40))
    assert [danger_bits(data, call("pow", var(column), const(-2.0))) for column in (0, 1)] == [0, np.inf]


def test_a_huge_exponent_is_dear():
    prior = Space((None,), None, Language.of(), True, frozenset({0})).prior
    usual, huge = (prior.form_bits(call("pow", var(0), const(exponent))) for exponent in (1.7, -240.0))
    assert huge > usual + 10


def test_a_part_that_stands_twice_is_priced_once():
    prior = Space((None,) * 4, None, Language.of(), True, frozenset(range(4))).prior
    twice, unlike = (
        prior.form_bits(parse(text, "abcd")) for text in ("a*b/c - tanh(a*b/c)", "a*b/c - tanh(a*d/c)")
    )
    assert twice < unlike - 5


def test_a_mean_is_not_taken_for_a_round_number():
    best = posterior(2**0.5 + 5 * NOISE, "a", "sqrt(2)").forms()[0].candidate
    assert best.parameters == 1


def test_a_huge_exponent_is_no_cheaper_for_being_whole():
    prior = Space((None,), None, Language.of(), True, frozenset({0})).prior
    assert prior.oddity_bits(parse("x**22", "x")) > prior.oddity_bits(parse("x**4", "x")) + 4


def test_no_quick_wave_is_drawn_through_a_few_repeated_settings():
    space = Space((None, None), None, Language.of(), True, frozenset({0, 1}))
    data = Data(space, np.array([COLUMNS[0], COLUMNS[1].round()]), NOISE, np.ones(40), None, np.arange(40))
    waves = (call("cos", call("mul", const(10.0), var(column))) for column in (0, 1))
    assert [danger_bits(data, wave) < np.inf for wave in waves] == [True, False]


def test_a_small_range_of_an_angle_is_no_sliver_of_a_fitted_wave():
    data = posterior(COLUMNS[0] + NOISE).data
    narrow = data.take(np.flatnonzero(COLUMNS[0] < 2))
    assert danger_bits(narrow, parse("cos(x)", ["x"])) == 0 < danger_bits(narrow, parse("cos(x/3)", ["x"]))


def test_where_units_cancel_only_pure_constants_are_each_dearer():
    """A constant with a unit says that they cancel by accident, which is paid for once."""

    def surcharge(text):
        closed, other = (
            posterior(COLUMNS[0] + NOISE, text, units=("m", "m**2", unit)).hypotheses[0].prior_bits
            for unit in ("m**3", "kg")
        )
        return closed - other

    assert surcharge("a*x**b*z**c") == pytest.approx(surcharge("a*x**b*z"))
