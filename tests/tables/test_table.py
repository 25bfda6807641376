import io

import numpy as np
import pandas as pd
import pint
import pytest

from lawsmith.errors import LawsmithError
from lawsmith.tables import find_column, numeric_table, parse_units_option, read_table


def units_of(*names):
    return numeric_table(pd.DataFrame(np.ones((2, len(names))), columns=names)).units


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("mass (kg)", "kg"), ("t(s)", "s"), ("cp (J/(kg K))", "J/(kg K)"), ("Re [-]", "1"),
        ("t (min)", "min"),
        ("q (BTU/h)", "BTU/h"), ("N (×10³)", "×10³"), ("Temp (C)", "°C"), ("Q (C)", "C"), ("ΔT (°C)", "K"),
        ("Acceleration (g)", "g_0"), ("a (AU)", "AU"), ("TIME (S)", "s"), ("c (M)", "M"), ("X (M)", "m"),
    ],
)  # fmt: skip
def test_units_in_names(name, unit):
    assert units_of(name) == {name: unit}


@pytest.mark.parametrize(
    "names",
    [
        ["f(x)"], ["x(t)"], ["p[1]"], ["sin(m)"], ["log M (Msun)"], ["mass (dry)"], ["y (th)"],
        ["GDP (2019)"],
        ["rho (25 °C)"], ["OD (600 nm)"], ["I (a.u.)"], ["Absorbance (AU)"], ["V (KM/H)"], ["Latitude (N)"],
        ["T (min)", "T (max)"], ["T (in)", "T (out)"], ["Probe (A)", "Probe (B)"], ["m", "F(m)"],
        ["F", "m", "F / m"], ["Trial (1)", "Trial (2)"],
    ],
)  # fmt: skip
def test_brackets_that_are_no_unit(names):
    assert units_of(*names) == {}


def test_given_units_override_and_star_fills():
    frame = pd.DataFrame(np.ones((2, 5)), columns=["v (km/h)", "m (g)", "a", "b", "c"]).assign(id="x")
    table = numeric_table(frame, units={"v": "m/s", "*": "GeV", "b": None, "c": "?", "id": "1"})
    assert table.units == {"v (km/h)": "m/s", "m (g)": "g", "a": "GeV"}
    assert "m (g): g = 0.001 kg" in table.notes[-1]


def test_pint_columns():
    registry = pint.UnitRegistry()
    speeds = pd.DataFrame({"v": [registry("1 km/h"), None, registry("1 m/s")]})
    table = numeric_table(speeds, extra={"T": registry.Quantity(np.array([1.0, 2, 3]), "degC")})
    assert table.units == {"v": "kilometer / hour", "T": "degree_Celsius"}
    np.testing.assert_allclose(table.values, [[1, 3.6], [1, 3]])


def test_units_follow_columns_taken_from_a_file():
    frame = read_table(io.StringIO("m (kg),E (J)\n1,2\n3,4"))
    assert numeric_table(frame[["m"]], extra={"y": frame["E"]}).units == {"m": "kg", "y": "J"}


def test_kinds_of_column():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None, 3], "Int64"),
            "flag": [True, False, False],
            "typed": ["1.5", "2", 3],
            "span": pd.to_timedelta([1, 2, 3], "min"),
            "day": pd.date_range("2024-01-01", periods=3),
            "label": pd.Categorical(list("aba")),
            "empty": None,
        },
        index=list("pqr"),
    )
    before = frame.copy(deep=True)
    table = numeric_table(frame)
    assert table.values.tolist() == [[1, 3], [1, 0], [1.5, 3], [60, 180], [0, 2]]
    assert (list(table.row_labels), table.units) == (["p", "r"], {"span": "s", "day": "d"})
    assert "Left out 1 of 3 rows for their gaps (1 in 'whole')." in table.notes
    pd.testing.assert_frame_equal(frame, before)


def test_only_the_columns_in_use_cost_rows():
    frame = pd.DataFrame({"a": [1.0, 2], "b": [np.nan, 1], "c": [np.inf, 1]})
    assert numeric_table(frame, ignore=["b", "c"]).values.tolist() == [[1, 2]]


def test_a_nearly_empty_column_goes_unless_the_target_is_as_empty():
    rare = [1.0, 2] + [np.nan] * 48
    frame = pd.DataFrame({"a": np.arange(50.0), "b": rare, "c": rare})
    assert numeric_table(frame, require=["a"]).values.shape == (1, 50)
    assert numeric_table(frame, require=["c"]).values.shape == (3, 2)


def test_a_clean_frame_is_neither_copied_nor_writable():
    frame = read_table(io.StringIO("a,b\n1,2\n3,4"))
    values = numeric_table(frame).values
    assert np.shares_memory(values, frame.to_numpy())
    assert not values.flags.writeable


def test_other_libraries_attrs_are_left_alone():
    frame = pd.DataFrame({"a": [1.0]})
    frame.attrs = {"units": "metric", "notes": "from the archive"}
    table = numeric_table(frame, extra={"y": frame["a"]})
    assert (table.units, table.notes) == ({}, [])


def test_arrays():
    table = numeric_table([[1, 2], [3, np.nan]], extra={"y": [5, 6]})
    assert (table.names, table.values.tolist()) == (["x0", "x1", "y"], [[1], [2], [5]])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame({"a": [1, -np.inf]}, index=[7, 8]), {}, "'a' is infinite in row 8"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "more than one column is called 'a'"),
        (np.ones((2, 501)), {}, "500 columns"),
        ({"a": [1, 2], "b": [1]}, {}, "the table has 2 rows"),
        ({"a": []}, {}, "no rows"),
        ({"a": [1j]}, {}, "complex"),
        ({"a": [1], "id": ["x"]}, {"require": ["id"]}, "'id' holds text"),
        (read_table(io.StringIO("id,a\nx,1")), {"require": ["id"]}, "'id' holds text"),
        ({"a": [1]}, {"require": ["a"], "ignore": ["a"]}, "cannot be ignored"),
        ({"mass": [1]}, {"units": {"mas": "kg"}}, "did you mean 'mass'"),
        ({"a": [1]}, {"units": {"a": "kgg"}}, "column 'a': unknown unit 'kgg'"),
        ({"a": [1, np.nan], "b": [np.nan, 1]}, {}, "every row has a gap"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(LawsmithError, match=message):
        numeric_table(data, **options)


def test_find_column():
    assert find_column("v", ["t", "v (km/h)"]) == "v (km/h)"
    assert find_column("v (km/h)", ["t", "v"]) == "v"
    with pytest.raises(LawsmithError, match="could be any"):
        find_column("d", ["d (m)", "d (ft)"])
    with pytest.raises(LawsmithError, match="did you mean"):
        find_column("v (m/s)", ["v (km/h)"])


def test_units_option():
    assert parse_units_option("m=kg, f(a, b) = m s-1,*=GeV,") == {"m": "kg", "f(a, b)": "m s-1", "*": "GeV"}
    for text in ("kg", "m=", "m=kg v=m/s", "m=kg;v=m/s", "m=kg, m=g"):
        with pytest.raises(LawsmithError):
            parse_units_option(text)


def test_readings_below_a_limit_are_gaps_and_do_not_make_text_of_a_column():
    cells = [*map(str, range(10, 2, -1)), "<0.5", "< 0.5", "ND", "BLQ"]
    table = numeric_table({"t": np.arange(12.0), "c": np.array(cells, object)}, require=["c"])
    assert table.column("c").tolist() == list(range(10, 2, -1))


def test_a_sparse_column_goes_only_if_a_fuller_input_stands_before_it():
    x = np.arange(12.0)
    sparse = np.where(x % 3, np.nan, 20 + x / 10)
    assert numeric_table({"x": x, "y": x, "room": sparse}, require=["y"]).values.shape == (2, 12)
    assert numeric_table({"dose": sparse, "x": x, "y": x}, require=["y"]).values.shape == (3, 4)
