"""What became of each column of labels."""

from collections.abc import Iterator

from lawsmith.tables import Table
from lawsmith.wording import counted


def notes_on_labels(table: Table, group: str | None, explained: str | None = None) -> Iterator[str]:
    """`group` labels the result's runs. The runs of `explained` differ only through their conditions."""
    for name, labels in table.labels.items():
        runs = counted(len(labels.names), "run")
        if name == group:
            if not table.group:
                undoing = "--group none, or group=None, pools them"
                yield f"Column {name!r} matters, so it was taken to label {runs}. {undoing}."
            if unlabelled := int((labels.codes < 0).sum()):
                yield f"Each row with no {name!r} is a run of its own ({counted(unlabelled, 'row')})."
        elif name == explained:
            yield f"One set of constants serves all {runs} of {name!r}, given their conditions."
        elif name == table.group:
            yield f"No constant was found to differ between the {runs} of {name!r}."
        elif name not in table.names:
            reason = f"the runs are those of {group!r}" if group else "no constant differs with it"
            yield f"Column {name!r} was left out: it holds labels, and {reason}."
