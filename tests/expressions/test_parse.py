import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lawsmith.errors import LawsmithError
from lawsmith.expressions.language import MAX_BODY, Language, definition
from lawsmith.expressions.parse import MAX_DEPTH, MAX_LENGTH, Unknowns, parse
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import call, constants, num, postorder, var
from lawsmith.expressions.values import values

AWKWARD = ["I", "E", "lambda", "pi", "π", "θ", "mass (kg)", "sin", "e5", "_0", "True", "a`b", "2x", "a#b"]
AWKWARD += ["x̄", "भार", "kg·m", "m²", "µ", "μ", "a  b", "a^b", "", "x\ny"]
TOKENS = [*"xy+-*/^(),.`# 019e_j[]':=<θ²−\\\0", "**", "sin", "max", "pi", "1e308", "1e-308", "lambda", " if "]
fuzz = settings(max_examples=400, deadline=None, derandomize=True, database=None)


def value(text, **columns):
    return values(parse(text, list(columns)), [[v] for v in columns.values()], 1)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x**2", -9),
        ("-2**2 + x", -1),
        ("2^x^2", 512),
        ("2*x^-1", 2 / 3),
        ("12/x/2 − 1.e-1", 1.9),
        ("ln(x) + log10(100*x/3)", math.log(3) + 2),
        ("max(x, π)\n + arctan(1)", 1.25 * math.pi),
        ("2*x² - x³", -9),
    ],
)
def test_arithmetic_reads_as_a_scientist_means_it(text, expected):
    assert value(text, x=3.0) == pytest.approx(expected)


@pytest.mark.parametrize("index", range(len(AWKWARD)), ids=[ascii(name) for name in AWKWARD])
def test_awkward_names_are_printed_and_read_back(index):
    tree = call("sub", call("sin", var(index)), call("square", var(index)))
    assert parse(Text(AWKWARD)(tree), AWKWARD) == tree


@pytest.mark.parametrize("names", [["x"], ["pi"], ["π"], ["pi", "π"], ["pi", "𝜋"]])
def test_pi_is_not_mistaken_for_a_column(names):
    tree = parse(Text(names)(call("mul", num(math.pi), var(0))), names)
    assert values(tree, [[2.0], [5.0]], 1)[0] == pytest.approx(2 * math.pi)


def test_look_alike_letters_find_their_column():
    assert parse("\N{MICRO SIGN}", ["a", "\N{GREEK SMALL LETTER MU}"]) == var(1)


def test_a_superscript_is_a_power_and_never_another_column():
    assert value("x²", x=3.0, x2=5.0) == 9
    unknowns = Unknowns()
    parse("a*x²", ["x"], unknowns=unknowns)
    assert unknowns.constants == ["a"]


def test_a_template_names_its_constants_and_holes():
    unknowns = Unknowns()
    tree = parse("a*f(x, t)*exp(-k*t) + a", ["x", "t"], unknowns=unknowns)
    assert unknowns == Unknowns(["a", "k"], [("f", (var(0), var(1)))])
    assert [leaf.label for leaf in constants(tree) if leaf.label] == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot read"),
        ("2x", "cannot read"),
        ("x # y", "cannot read"),
        ("mas*x", "did you mean 'mass'"),
        ("sine(x)", "did you mean 'sin"),
        ("sin(x, x)", "takes 1 argument"),
        ("x.real", "may hold only"),
        ("x % 2", "may hold only"),
        ("1e999*x", "finite numbers"),
        ("x" + " " * MAX_LENGTH, f"{MAX_LENGTH} characters"),
        ("x" + "+x" * (MAX_DEPTH + 1), "nested"),
        ("-" * 3000 + "x", "nested|cannot read"),
        ("(" * 1500 + "x" + ")" * 1500, "nested|cannot read"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_their_cause(text, cause):
    with pytest.raises(LawsmithError, match=cause):
        parse(text, ["x", "mass"])


def test_the_deepest_formula_can_be_printed():
    tree = parse("sin(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH, ["x"])
    assert parse(Text(["x"])(tree), ["x"]) == tree


def test_folding_a_fraction_makes_no_infinite_number():
    assert all(math.isfinite(node.value) for node in postorder(parse("x*(1e308/1e-308)", ["x"])))


@fuzz
@given(st.lists(st.sampled_from(TOKENS), max_size=10).map("".join) | st.text(max_size=12), st.booleans())
def test_any_text_gives_a_tree_or_a_clear_error(text, is_template):
    with suppress(LawsmithError):
        tree = parse(text, ["x", "y"], unknowns=Unknowns() if is_template else None)
        assert values(tree, [[1.0], [2.0]], 1).shape == (1,)
    with suppress(LawsmithError):
        assert Language.of(f"+; f(x) = {text}").defined


@fuzz
@given(st.lists(st.text(max_size=5), min_size=2, max_size=2, unique=True))
def test_any_names_are_printed_and_read_back(names):
    tree = call("div", var(0), call("exp", var(1)))
    assert parse(Text(names)(tree), names) == tree


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("f(x) =", "cannot read"),
        ("sin(x) = x", "built-in"),
        ("f(x, y) = x", "use each"),
        ("f(x, x) = x", "use each"),
        ("f(a, b, c) = a*b*c", "one or two"),
        ("f(x) = f(x)", "unknown function"),
        ("f(x) = x" + "*x" * MAX_BODY, f"{MAX_BODY} nodes"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_definitions_are_refused(text, cause):
    with pytest.raises(LawsmithError, match=cause):
        definition(text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"operators": []}, "empty"),
        ({"operators": "+ sine"}, "did you mean"),
        ({"operators": [math.sin]}, "formula text"),
        ({"operators": 3}, "operators"),
        ({"operators": "f(x) = x*x; f(x) = 1/x"}, "twice"),
        ({"nesting": {"sin": 0}}, "nesting"),
        ({"nesting": {"sin": {"cos": "no"}}}, "nesting"),
        ({"nesting": {"sin": {"cos": -1}}}, "nesting"),
    ],
)
def test_bad_languages_are_refused(options, cause):
    with pytest.raises(LawsmithError, match=cause):
        Language.of(**options)


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("-x**2 + x**3", True),
        ("sin(x)*sin(x + 1)", True),
        ("sin(1 + sin(x))", False),
        ("x**1.5", False),
        ("x/2", False),
        ("x + x + x + x + x + x", False),
    ],
)
def test_a_language_limits_operators_nesting_and_size(text, allowed):
    assert Language.of("+, * sin", 10, {"sin": {"sin": 0}}).allows(parse(text, ["x"])) is allowed
