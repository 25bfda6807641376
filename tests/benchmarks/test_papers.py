from pathlib import Path

import pandas as pd

from benchmarks import papers

EVENTS = pd.read_csv(Path(__file__).parents[1] / "evolution" / "w_events.csv")
HOPELESS = {"max_size": 6, "effort": 0.01}


def test_huynhs_four_problems_are_run():
    assert papers.huynh("auto", [0]).startswith("4/4")


def test_the_invariant_mass_counts_only_when_found():
    assert papers.invariant(papers.ONE_RUN, [0, 1]).startswith("2/2")
    assert papers.invariant(HOPELESS, [0]).startswith("0/1")


def test_the_transverse_mass_counts_only_when_found():
    given = papers.transverse(EVENTS, {"template": "k*(pT*MET - px*METx - py*METy)"}, [0])
    assert given.startswith("1/1") and "the form itself in 1" in given
    assert papers.transverse(EVENTS, HOPELESS, [0]).startswith("0/1")
