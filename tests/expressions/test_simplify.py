import numpy as np
import pytest
from random_trees import COMMON, NAMES, cases

from lawsmith.expressions.division import divisions
from lawsmith.expressions.parse import Unknowns, parse
from lawsmith.expressions.simplify import length, shortest, simplify
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import call, const, constants, size, transform, var
from lawsmith.expressions.values import values

X_POSITIVE = frozenset({0})
ALGEBRAS = {
    "plain": Algebra(),
    "positive": Algebra(X_POSITIVE),
    "loose": Algebra(X_POSITIVE, loose=True),
    "no powers": Algebra(X_POSITIVE, exact_powers=False),
}
each_algebra = pytest.mark.parametrize("algebra", ALGEBRAS.values(), ids=ALGEBRAS)


def assert_same(tree, changed, X, expected):
    message = f"{Text(NAMES)(tree)} became {Text(NAMES)(changed)}"
    np.testing.assert_allclose(values(changed, X, len(expected)), expected, 1e-7, 1e-10, err_msg=message)


@each_algebra
def test_simplify_keeps_the_values(algebra):
    for tree, X, expected in [*cases(400, seed=3), *cases(400, seed=4, ops=COMMON)]:
        assert_same(tree, simplify(tree, algebra), X, expected)


@each_algebra
def test_shortest_keeps_the_values_and_never_lengthens(algebra):
    for tree, X, expected in cases(200, seed=5, most_nodes=18, ops=COMMON):
        short = shortest(tree, algebra)
        assert_same(tree, short, X, expected)
        assert length(short) <= length(simplify(tree, algebra))


@pytest.mark.parametrize(
    ("text", "as_short_as"),
    [
        ("x*y/x + z - z", "y"),
        ("x*y + x*z", "x*(y + z)"),
        ("y**2 - 2*y*z + z**2", "(y - z)**2"),
        ("(y + z)**2 - y**2 - z**2", "2*y*z"),
        ("x*sqrt(1 + y**2/x**2)", "sqrt(x**2 + y**2)"),
        ("exp(y)*exp(z)", "exp(y + z)"),
        ("exp(2*log(x))", "x**2"),
        ("cos(-y) - sin(-z)", "cos(y) + sin(z)"),
    ],
)
def test_shortest_finds_the_textbook_form(text, as_short_as):
    found, wanted = shortest(parse(text, NAMES), Algebra(X_POSITIVE)), parse(as_short_as, NAMES)
    X = np.random.default_rng(0).uniform([[0.1], [-2], [-2]], 2, (3, 20))
    assert_same(wanted, found, X, values(wanted, X, 20))
    assert size(found) <= size(wanted)


def test_free_constants_merge_and_tied_ones_stay():
    tree = call("mul", const(2), call("div", var(0), const(5)))
    assert [abs(leaf.value) for leaf in constants(simplify(tree))] in ([0.4], [2.5])
    template = parse("2*a*x + b*a/b**2", NAMES, unknowns=Unknowns())
    assert {leaf.label for leaf in constants(shortest(template))} == {1, 2}


@pytest.mark.parametrize("loose", [False, True])
@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("(x/1.5e-34)**10", 1e-34),
        ("(1e-200*x + 2e-200*y)**2", 1e200),
        ("1e-200*x*(1e-200*y)", 1e200),
        ("1e160*x**2 + 2e160*x*y + 1e160*y**2", 1),
        ("1e-170*x**2 + 2e-170*x*y + 1e-170*y**2", 1),
    ],
)
def test_extreme_coefficients_keep_the_values(text, scale, loose):
    def free(node):
        return const(node.value) if node.op == "num" and not 1 <= node.value <= 10 else node

    tree, X = transform(parse(text, NAMES), free), scale * np.array([[1.0], [1.3]])
    found = values(shortest(tree, Algebra(loose=loose)), X, 1)
    np.testing.assert_allclose(found, values(tree, X, 1), rtol=1e-12)


def test_a_coefficient_that_vanishes_leaves_the_formula_as_it_was():
    vanishing = call("div", var(0), call("exp", const(800.0)))
    tree = call("div", var(1), call("add", vanishing, call("mul", const(2.0), var(1))))
    assert simplify(tree) == tree


def test_a_square_is_completed_in_exponentials():
    tree = parse("4*exp(-2*x) - 12*exp(-x) + 9", "x")
    short, x = shortest(tree), np.linspace(0, 3, 20)[None]
    assert Text("x")(short).count("exp") == 1
    np.testing.assert_allclose(values(short, x, 20), (2 * np.exp(-x[0]) - 3) ** 2)


def test_a_phase_of_many_quarter_turns_is_dropped():
    assert Text("x")(simplify(parse("sin(x - 11*pi/2)", "x"))) == "cos(x)"


@pytest.mark.parametrize(
    ("ratio", "divided"),
    [
        ("(9 - x**2*y**2)/(3 - x*y)", "x*y + 3"),
        ("(6 + 2*x - 5*x**2)/(x + 3)", "2 - 5*x**2/(x + 3)"),
        ("(x + 2)/(x**2 + x*y + 2*x + 2*y)", "1/(x + y)"),
        ("(x**3 - y**3)/(x - y)", "x**2 + x*y + y**2"),
    ],
)
def test_long_division(ratio, divided):
    tree, X = parse(ratio, "xy"), np.random.default_rng(0).uniform(2, 5, (2, 20))
    forms = [simplify(form) for form in divisions(tree, Algebra())]
    assert simplify(parse(divided, "xy")) in forms
    for form in forms:
        np.testing.assert_allclose(values(form, X, 20), values(tree, X, 20))


def test_a_root_leaves_a_logarithm_that_has_a_fitted_scale():
    tree = call("mul", const(3.0), call("log", call("mul", const(5.0), call("sqrt", var(0)))))
    assert simplify(tree, ALGEBRAS["positive"]) == call(
        "mul", const(1.5), call("log", call("mul", const(25.0), var(0)))
    )
