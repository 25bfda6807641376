from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.vector import KEY_TOLERANCE, Dimension, product

BASES = ["length", "mass", "time", "current"]
powers = st.sampled_from([0, 0, 1, -1, 2, -2, 3, Fraction(1, 2), Fraction(-3, 2)])
dimensions = st.fixed_dictionaries(dict.fromkeys(BASES, powers)).map(Dimension)
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def vector(dimension):
    return sympy.Matrix([sympy.Rational(dimension.exponents.get(base, 0)) for base in BASES])


@quick
@given(dimensions, dimensions, powers)
def test_arithmetic_is_that_of_vectors(a, b, power):
    assert vector(a * b) == vector(a) + vector(b)
    assert vector(a / b**power) == vector(a) - sympy.Rational(power) * vector(b)
    assert hash(a * b) == hash(b * a)
    assert not a / a


@quick
@given(dimensions, dimensions)
def test_keys_add_and_tell_dimensions_apart(a, b):
    assert (a * b).key == pytest.approx(a.key + b.key, abs=KEY_TOLERANCE)
    assert (abs(a.key - b.key) < KEY_TOLERANCE) == (a == b)


def test_text():
    assert str(Dimension({"m": 3, "kg": -1, "s": -2})) == "m³/(kg·s²)"
    assert str(Dimension({"d": 1, "au": Fraction(-3, 2)})) == "d/au^(3/2)"
    assert str(Dimension({"s": -1})) == "1/s"


@quick
@given(st.lists(dimensions, min_size=1, max_size=6), dimensions)
def test_span_agrees_with_the_dimension_matrix(columns, target):
    matrix = sympy.Matrix.hstack(*map(vector, columns))
    span = Span(columns)
    assert span.basis == list(matrix.rref()[1])
    assert sympy.Matrix(span.groups).rank() == len(span.groups) == len(matrix.nullspace())
    assert not any(product(columns, group) for group in span.groups)
    reachable = matrix.row_join(vector(target)).rank() == matrix.rank()
    assert bool(span.missing(target)) != reachable
    exponents = span.powers(target)
    assert product(columns, exponents) == target if reachable else exponents is None
