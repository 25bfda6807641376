"""Simulate the W and Higgs events of Choi's experiments with PYTHIA 8 (pip install 'lawsmith[pythia]').

python examples/events.py w|higgs FILE.csv [--events N]

Proton collisions at 14 TeV, with parton showers and without a detector or cuts. Every column is in GeV.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

EVENTS = {"w": 10_000, "higgs": 20_000}
HIGGS_MASSES = range(120, 201, 5)
_COMMON = (
    "Print:quiet = on",
    "Random:setSeed = on",
    "Beams:eCM = 14000",
    "PartonLevel:MPI = off",  # these two leave the leptons alone, and take most of the time
    "HadronLevel:all = off",
    "TimeShower:QEDshowerByL = off",  # so the only final leptons are the bosons' own
    "TimeShower:QEDshowerByGamma = off",
    "24:onMode = off",
    "24:onIfAny = 11 13",
)
_W = ("WeakSingleBoson:ffbar2W = on",)
_HIGGS = ("HiggsSM:gg2H = on", "25:onMode = off", "25:onIfMatch = 24 -24")


def _decays(settings, seed, count, leptons):
    """Four-momenta of the charged leptons and of the neutrinos, each as (events, leptons, 4)."""
    try:
        import pythia8mc
    except ImportError:
        raise SystemExit(
            "PYTHIA is missing: pip install 'lawsmith[pythia]', or give a CSV of events"
        ) from None
    pythia = pythia8mc.Pythia("", False)
    for setting in (*_COMMON, *settings, f"Random:seed = {seed}"):
        pythia.readString(setting)
    if not pythia.init():
        raise SystemExit("PYTHIA could not start")
    events = []
    while len(events) < count:
        if pythia.next():
            final = [p for p in pythia.event if p.isFinal() and 11 <= p.idAbs() <= 14]
            kinds = [
                [(p.px(), p.py(), p.pz(), p.e()) for p in final if p.idAbs() % 2 == odd] for odd in (1, 0)
            ]
            if len(kinds[0]) == len(kinds[1]) == leptons:
                events.append(kinds)
    return np.reshape(events, (count, 2, leptons, 4)).swapaxes(0, 1)


def _lepton(momenta, number=""):
    """E is written as |p|. Otherwise E² − p² would hide the muon's mass, a scale that a search could use."""
    x, y, z, _ = momenta.T
    names = [f"p{number}T", f"p{number}x", f"p{number}y", f"p{number}z", f"E{number}"]
    return dict(zip(names, [np.hypot(x, y), x, y, z, np.sqrt(x * x + y * y + z * z)], strict=True))


def _missing(neutrinos):
    x, y, _, _ = neutrinos.sum(axis=1).T
    return {"MET": np.hypot(x, y), "METx": x, "METy": y}


def w_events(count):
    """W → ℓν. The last column is the event's own mass."""
    charged, neutrinos = _decays(_W, 3000, count, 1)
    x, y, z, energy = (charged + neutrinos)[:, 0].T
    mass = np.sqrt(energy**2 - x * x - y * y - z * z)
    return pd.DataFrame(_lepton(charged[:, 0]) | _missing(neutrinos) | {"mW": mass})


def higgs_events(count):
    """gg → H → WW → ℓνℓν at 17 masses, with the leptons and the rows in random order."""
    rng, tables = np.random.default_rng(1000), []
    for place, mass in enumerate(HIGGS_MASSES):
        if share := len(range(place, count, len(HIGGS_MASSES))):
            charged, neutrinos = _decays((*_HIGGS, f"25:m0 = {mass}"), 1000 + place, share, 2)
            first, second = np.swapaxes([pair[rng.permutation(2)] for pair in charged], 0, 1)
            columns = _lepton(first, 1) | _lepton(second, 2) | _missing(neutrinos)
            tables.append(pd.DataFrame(columns | {"mH": float(mass)}))
    return pd.concat(tables).iloc[rng.permutation(count)].reset_index(drop=True)


def events(kind, csv=None, count=None):
    """From the file, if it exists. Otherwise they are simulated, and saved there if one is named."""
    if csv and Path(csv).exists():
        return pd.read_csv(csv)
    table = (w_events if kind == "w" else higgs_events)(count or EVENTS[kind])
    if csv:
        table.to_csv(csv, index=False, float_format="%.7g")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=EVENTS)
    parser.add_argument("csv", type=Path)
    parser.add_argument("--events", type=int)
    options = parser.parse_args()
    if options.csv.exists():
        parser.error(f"{options.csv} exists already")
    print(f"{len(events(options.kind, options.csv, options.events))} events in {options.csv}")
