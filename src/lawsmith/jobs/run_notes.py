"""What became of each column of labels."""

from collections.abc import Iterator

from lawsmith.tables import Table
from lawsmith.tables.labels import columns_of
from lawsmith.wording import counted


def notes_on_labels(table: Table, group: str | None, explained: str | None = None) -> Iterator[str]:
    """`group` labels the result's runs. The runs of `explained` differ only through their conditions."""
    for name, labels in table.labels.items():
        runs, columns = counted(len(labels.names), "run"), _columns(table, name)
        if name == group:
            if not table.group:
                which = f"Column {name!r} matters, so it was"
                if len(columns) > 1:
                    which = f"Columns {columns[0]!r} and {columns[1]!r} matter, so together they were"
                yield f"{which} taken to label {runs}. --group none, or group=None, pools them."
            if unlabelled := int((labels.codes < 0).sum()):
                yield f"Each row with no {name!r} is a run of its own ({counted(unlabelled, 'row')})."
        elif name == explained:
            yield f"One set of constants serves all {runs} of {name!r}, given their conditions."
        elif name == table.group:
            yield f"No constant was found to differ between the {runs} of {name!r}."
        elif len(columns) == 1 and name not in (*table.names, *_columns(table, group or explained or "")):
            reason = (
                f"the runs are those of {group!r}" if group else "no constant was found to differ with it"
            )
            yield f"Column {name!r} was left out: it holds labels, and {reason}."


def _columns(table: Table, group: str) -> list[str]:
    """A column's own name may look like that of a pair."""
    columns = columns_of(group)
    return columns if all(name in table.labels for name in columns) else [group]
