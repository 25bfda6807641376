"""The method on the law finder, and the paper's experiments."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp

from examples import huynh
from lawsmith import MILP, LawFinder

BRIEF = MILP(generations=2, subsets=2)


def laws_of(table, method="milp", **settings):
    return LawFinder(method=method, **{"n_jobs": 1} | settings).fit(table).laws_


@pytest.mark.parametrize("problem", huynh.PROBLEMS)
def test_the_papers_problems(problem, capfd):
    laws = laws_of(huynh.draw(problem, 100), random_state=100)
    assert huynh.is_recovered(laws, huynh.PROBLEMS[problem]) and laws[0].verdict == "exact"
    assert capfd.readouterr() == ("", "")


def test_the_examples_judge_refuses_a_wrong_law():
    laws = laws_of(huynh.draw(huynh.circle, 0))
    assert huynh.is_recovered(laws, "2*x**2 + 2*y**2 - 32")
    assert not any(huynh.is_recovered(laws, wrong) for wrong in ("x**2 + y**2 - 15", "x**2 + y - 16"))


def test_several_laws_from_one_run():
    a, b, c = np.random.default_rng(0).uniform(-2, 2, (3, 200))
    table = pd.DataFrame({"x": 3 * np.cos(2 * a), "y": 3 * np.sin(2 * a), "u": b, "v": c, "w": b * c + 1})
    found = {sp.Poly(law.to_sympy()).monic().as_expr() for law in laws_of(table)}
    assert found == {sp.Poly(own).monic().as_expr() for own in ("x**2 + y**2 - 9", "u*v - w + 1")}


def test_a_coefficient_shows_its_unit():
    table = huynh.draw(huynh.pendulum_energy, 0)
    (law,) = laws_of(table, units={"theta": "rad", "omega": "rad/s"})
    (constant,) = law.constants
    assert (abs(constant.value), constant.unit) == (pytest.approx(19.6), "1/s²")


def test_with_dimensionless_constants_every_term_has_one_dimension():
    x, y, t = np.random.default_rng(0).uniform(1, 3, (3, 200))
    table = pd.DataFrame({"x": x, "y": y, "r": np.hypot(x, y), "t": t, "s": 2.5 * t})
    units = {"*": "m", "t": "s"}
    laws = laws_of(table, MILP(generations=3, subsets=4), units=units, constants="dimensionless")
    assert huynh.is_recovered(laws, "x**2 + y**2 - r**2")


def test_independent_columns_have_no_law():
    assert laws_of(np.random.default_rng(0).normal(size=(200, 3)), BRIEF) == []


def test_a_noisy_law_repeats_on_any_number_of_threads():
    table = huynh.draw(huynh.circle, 0, noise=0.005)
    one, two = (laws_of(table, BRIEF, n_jobs=jobs) for jobs in (1, 2))
    assert huynh.is_recovered(one, huynh.PROBLEMS[huynh.circle], 0.02)
    assert one[0].to_sympy() == two[0].to_sympy()


@pytest.mark.parametrize(
    ("settings", "stopped"), [({"method": MILP(c=1000)}, "converged"), ({"seconds": 1e-6}, "time")], ids=str
)
def test_infeasibility_and_a_time_out_give_no_law(settings, stopped):
    finder = LawFinder(**{"method": "milp", "n_jobs": 1} | settings).fit(huynh.draw(huynh.circle, 0))
    assert finder.laws_ == [] and finder.result_.stopped == stopped
