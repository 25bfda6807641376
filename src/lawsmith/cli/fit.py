"""`lawsmith fit`."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from lawsmith.cli.console import note
from lawsmith.cli.reading import given_units, group_of, ignored_columns, read_frame
from lawsmith.cli.roles import Roles, roles_of
from lawsmith.cli.session import deliver, prepared, watching
from lawsmith.jobs.counting import with_shares
from lawsmith.jobs.measurement import Measurement, bars_in_use
from lawsmith.jobs.regression import find_formula
from lawsmith.model.likelihoods.named import LOSSES
from lawsmith.results.formula import Fit
from lawsmith.results.saving import read_results
from lawsmith.tables import Table, numeric_table
from lawsmith.tables.repeats import stacked


def run(options: Namespace) -> None:
    with prepared(options) as settings:
        earlier = {fit.target: fit for fit in read_results(options.resume, Fit)} if options.resume else {}
        earlier_loss = next((fit.loss_name for fit in earlier.values()), "")
        if not options.loss and earlier_loss in LOSSES:
            settings = replace(settings, loss=earlier_loss)
        table, roles = _read(options, earlier, heed_names=not settings.has_given_formula)
        inputs = [name for name in table.names if name not in (*roles.targets, *roles.columns(table.names))]
        weight = table.column(roles.weight) if roles.weight else None
        bars, trials = roles.bars_on(table), roles.trials_on(table)
        x_sigma = {name: values for name, values in bars.items() if name not in roles.targets}
        for line in table.notes:
            note(line)
        fits: dict[str, Fit] = {}

        def with_others(fit: Fit) -> list[Fit]:
            return list((earlier | fits | {fit.target: fit}).values())

        try:
            for target in dict.fromkeys(roles.targets):
                with watching(options.save, with_others) as watch:
                    fits[target] = find_formula(
                        table,
                        target,
                        settings,
                        inputs=inputs,
                        sigma=bars.get(target),
                        x_sigma=x_sigma,
                        trials=trials,
                        weight=weight,
                        earlier=earlier.get(target),
                        watch=watch,
                    )
                if fits[target].stopped == "interrupted":
                    break
        finally:  # trouble with one target must not cost the others' results
            if fits:
                kept = [fit for target, fit in earlier.items() if target not in fits]
                given = {target: Measurement(bars.get(target), x_sigma, weight, trials) for target in fits}
                shown = replace(table, bars=bars_in_use(given, table, inputs, settings))
                deliver(list(fits.values()), with_shares(shown, list(fits), trials), options, kept)


def _read(options: Namespace, earlier: dict[str, Fit], heed_names: bool) -> tuple[Table, Roles]:
    group = group_of(options, earlier.values())
    frame = read_frame(options, keep_text=bool(group))
    roles = roles_of(options, frame, list(earlier))
    units, needed = given_units(options, frame, earlier.values()), roles.columns(frame)
    found_bars = [name for fit in earlier.values() for name in fit.bars.values()]
    ignored = ignored_columns(options, frame, list(earlier.values()), [*needed, *roles.repeats, *found_bars])
    if roles.repeats and (unit := units.pop(roles.targets[0], None)):
        units = dict.fromkeys(roles.repeats, unit) | units
    read = partial(
        numeric_table,
        frame,
        units=units,
        earlier=earlier.values(),
        group=group,
        heed_names=heed_names,
    )
    if not roles.repeats:
        return read(ignore=ignored, require=needed), roles
    tables = [
        read(ignore=[*ignored, *(other for other in roles.repeats if other != name)], require=[*needed, name])
        for name in roles.repeats
    ]
    return stacked(tables, roles.repeats, roles.targets[0]), roles
