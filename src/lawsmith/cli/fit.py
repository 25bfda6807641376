"""`lawsmith fit`."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.cli.console import note
from lawsmith.cli.reading import given_units, read_frame
from lawsmith.cli.session import deliver, ignored_columns, numeric_columns, prepared, watching
from lawsmith.errors import LawsmithError
from lawsmith.jobs.regression import find_formula
from lawsmith.results.conversion import bar_factor
from lawsmith.results.formula import Fit
from lawsmith.results.saving import read_results
from lawsmith.search.settings import LOSSES
from lawsmith.tables import Table, numeric_table
from lawsmith.wording import quoted


def run(options: Namespace) -> None:
    with prepared(options) as settings:
        earlier = {fit.target: fit for fit in read_results(options.resume, Fit)} if options.resume else {}
        if not options.loss and (loss := next((fit.loss_name for fit in earlier.values()), None)) in LOSSES:
            settings = replace(settings, loss=str(loss))
        table, bars, weights = _read(options, earlier)
        for line in table.notes:
            note(line)
        inputs = [name for name in table.names if name not in (*bars, *bars.values(), *weights)]
        weight = _column(table, weights[0]) if weights else None
        sigmas = [_error_bars(table, name, target) if name else None for target, name in bars.items()]
        fits: dict[str, Fit] = {}

        def with_others(fit: Fit) -> list[Fit]:
            return list((earlier | fits | {fit.target: fit}).values())

        try:
            for target, sigma in zip(bars, sigmas, strict=True):
                with watching(options.save, with_others) as watch:
                    fits[target] = find_formula(
                        table,
                        target,
                        settings,
                        inputs=inputs,
                        sigma=sigma,
                        weight=weight,
                        earlier=earlier.get(target),
                        watch=watch,
                    )
                if fits[target].stopped == "interrupted":
                    break
        finally:  # trouble with one target must not cost the others' results
            if fits:
                kept = [fit for target, fit in earlier.items() if target not in fits]
                deliver(list(fits.values()), table, options, kept, sigmas)


def _read(options: Namespace, earlier: dict[str, Fit]) -> tuple[Table, dict[str, str | None], list[str]]:
    """The table; each target with its column of error bars; and the column of weights, if any."""
    frame = read_frame(options)
    targets = numeric_columns(options.target or list(earlier), frame)
    if not targets:
        raise LawsmithError(
            f"say with --target which column to explain ({quoted(list(frame))}), or try lawsmith laws"
        )
    if earlier and not {*targets} & {*earlier}:
        raise LawsmithError(
            f"{options.resume} is a model of {quoted(list(earlier))}, not of {quoted(targets)}"
        )
    sigmas = numeric_columns(options.sigma, frame)
    weights = numeric_columns(options.weight and [options.weight], frame)
    if len(sigmas) not in (0, len(targets)) or len(weights) > 1:
        raise LawsmithError("--sigma takes one column for each target, and --weight takes one column")
    if both := {*targets} & {*sigmas, *weights}:
        raise LawsmithError(f"the target {both.pop()!r} cannot be its own error bars or weights")
    table = numeric_table(
        frame,
        units=given_units(options, frame, earlier.values()),
        ignore=ignored_columns(options, frame, list(earlier.values()), [*targets, *sigmas, *weights]),
        require=[*targets, *sigmas, *weights],
    )
    return table, dict.fromkeys(targets) | dict(zip(targets, sigmas, strict=False)), weights


def _column(table: Table, name: str) -> Floats:
    return table.values[table.names.index(name)]


def _error_bars(table: Table, name: str, target: str) -> Floats:
    """In the target's unit. Bars in %, on a target that is not, are relative."""
    bars, own, wanted = _column(table, name), table.units.get(name), table.units.get(target)
    if own == "%" != wanted:
        return bars / 100 * np.abs(_column(table, target))
    if own is None or wanted is None:
        return bars
    return bars * bar_factor(name, own, target, wanted)
