"""What the three experiments of Choi (2011) share: their options, one run a seed, and the plot of fitness."""

import argparse
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from lawsmith import DCSR, SymbolicRegressor

OPERATORS = "+ - * / neg ** sqrt log sin cos exp step"  # the paper's
METHODS = {
    "default": DCSR(),
    "literal": DCSR(scaled=False, niche=0),  # without our two additions
    "unscaled": DCSR(scaled=False),
    "no-niches": DCSR(niche=0),
    "dormant": DCSR(dormant=True),
}


def parser_for(description, seeds, with_events=True):
    parser = argparse.ArgumentParser(description=description)
    if with_events:
        parser.add_argument(
            "csv", nargs="?", help="events; simulated, and saved here, if the file is missing"
        )
    parser.add_argument("--seeds", type=int, default=seeds, help="runs of each kind")
    parser.add_argument("--method", choices=METHODS, default="default")
    parser.add_argument("--generations", type=int)
    parser.add_argument("--units-only", action="store_true", help="leave out the runs without units")
    parser.add_argument("--plot", metavar="FILE.png")
    return parser


def unit_choices(options, target_unit):
    units = {"with units": {"*": "GeV", "y": target_unit}}
    return units if options.units_only else units | {"without units": None}


def one_run(X, y, units, loss, seed, options):
    """The fitted model, and the least loss in each generation."""
    method, curves = METHODS[options.method], {}
    method = replace(
        method, generations=options.generations or method.generations, runs=1, history=curves.__setitem__
    )
    model = SymbolicRegressor(
        units,
        constants="dimensionless",
        operators=OPERATORS,
        loss=loss,
        method=method,
        effort=1e6,  # the generations are the budget
        n_jobs=1,
        random_state=seed,
    )
    return model.fit(X, np.asarray(y)), curves[0]


def fitness_figure(curves, label, extra=0, log=False):
    """A panel for each kind of run, and `extra` empty ones."""
    figure = Figure(figsize=(3.6 * (len(curves) + extra), 3.2), dpi=90, layout="constrained")
    panels = figure.subplots(1, len(curves) + extra, squeeze=False)[0]
    for panel, (title, runs) in zip(panels, curves.items(), strict=False):
        for losses in runs:
            panel.plot(np.arange(1, len(losses) + 1), losses, color="tab:blue", alpha=0.35, linewidth=0.7)
        panel.set(title=f"{len(runs)} runs {title}", xlabel="generation", yscale="log" if log else "linear")
        if panel is not panels[0]:
            panel.sharey(panels[0])
    panels[0].set_ylabel(label)
    return figure, panels
