"""Predictions as CSV and JSON."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lawsmith.cli.writing import as_csv, as_json


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=6))
def test_every_float_reads_back_exactly(rows):
    columns = dict(zip(["a %s", "é"], np.array(rows).T, strict=True))
    header, *lines = "".join(as_csv(columns)).splitlines()
    assert header == "a %s,é"
    np.testing.assert_array_equal([list(map(float, line.split(","))) for line in lines], rows)
    finite = {name: [x if np.isfinite(x) else None for x in own] for name, own in columns.items()}
    assert json.loads("".join(as_json(columns))) == {"rows": len(rows), "columns": finite}
