"""`lawsmith laws`."""

from argparse import Namespace

from lawsmith.cli.console import note
from lawsmith.cli.reading import given_units, read_frame
from lawsmith.cli.session import deliver, ignored_columns, prepared, watching
from lawsmith.jobs.laws import find_laws
from lawsmith.results.law import Discovery
from lawsmith.results.saving import read_results
from lawsmith.tables import numeric_table


def run(options: Namespace) -> None:
    with prepared(options) as settings:
        earlier = read_results(options.resume, Discovery) if options.resume else []
        frame = read_frame(options)
        units, ignored = given_units(options, frame, earlier), ignored_columns(options, frame, earlier, ())
        table = numeric_table(frame, units=units, ignore=ignored)
        del frame  # the table is a copy, and may be large
        for line in table.notes:
            note(line)
        with watching(options.save, lambda so_far: [so_far]) as watch:
            discovery = find_laws(table, settings, earlier=earlier[0] if earlier else None, watch=watch)
        deliver([discovery], table, options)
