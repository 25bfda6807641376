"""Choi (2011), section 3.1: m² = E² − px² − py² − pz² from 1,000 toy particles, with and without units.

python examples/choi_invariant_mass.py [--seeds 100] [--method literal] [--plot FILE.png]
"""

import numpy as np
import pandas as pd
from choi_runs import fitness_figure, one_run, parser_for, unit_choices

ROWS = 1000


def particles(rng):
    momentum, mass = rng.normal(0, 30, (3, ROWS)), rng.uniform(10, 100, ROWS)
    energy = np.sqrt(mass**2 + (momentum**2).sum(axis=0))
    return pd.DataFrame(np.column_stack([*momentum, energy]), columns=["px", "py", "pz", "E"]), mass**2


def is_the_law(formula):
    """As short as the law written in products, and right on particles that the run never saw."""
    X, y = particles(np.random.default_rng(2**32))
    return formula.size <= 15 and np.allclose(formula.predict(X), y, rtol=1e-9, atol=0)


def main():
    options, curves = parser_for(__doc__, 100, with_events=False).parse_args(), {}
    for title, units in unit_choices(options, "GeV**2").items():
        runs = [
            one_run(*particles(np.random.default_rng(seed)), units, "absolute", seed, options)
            for seed in range(options.seeds)
        ]
        found = [(model.best_, len(losses)) for model, losses in runs if is_the_law(model.best_)]
        print(f"{title}: the law in {len(found)} of {len(runs)} runs")
        if found:
            print(f"  m² = {found[0][0]}, by generation {np.median([n for _, n in found]):.0f} at the median")
        curves[title] = [losses for _, losses in runs]
    if options.plot:
        fitness_figure(curves, "least mean error (GeV²)", log=True)[0].savefig(options.plot)


if __name__ == "__main__":
    main()
