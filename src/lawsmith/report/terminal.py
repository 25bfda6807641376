"""A summary as lines of plain text."""

from collections.abc import Iterator, Sequence

from lawsmith.report.summary import FRONT, Fact, Summary

Line = tuple[str, str]  # its text, and its style as Rich names it
_BLANK, _CHOSEN = ("", ""), "bold green"


def summary_lines(summary: Summary) -> Iterator[Line]:
    """The answer comes last, where a terminal leaves it in view."""
    for title, equations in summary.tables.items():
        yield from (_BLANK, (f"{title} for {summary.title}" if title == FRONT else title, "bold"))
        yield f"  {'size':>4}  {'loss':<9}  {'verdict':<12}  formula", "dim"
        for own in equations:
            chosen = title == FRONT and own.tree == summary.findings[0].equation.tree
            row = f"{'>' if chosen else ' '} {own.size:>4}  {own.loss:<9.3g}  {own.verdict:<12}  {own}"
            yield row, _CHOSEN * chosen
    if not summary.tables:
        yield from (_BLANK, (summary.title, "bold"))
    every = [*summary.facts, *(fact for finding in summary.findings for fact in finding.facts)]
    width = max(len(fact.label) for fact in every)
    for equation, facts in summary.findings:
        yield from (_BLANK, (equation.statement(), _CHOSEN), _BLANK, *_fact_lines(facts, width))
    if len(summary.findings) != 1:
        yield _BLANK
    yield from _fact_lines(summary.facts, width)


def _fact_lines(facts: Sequence[Fact], width: int) -> Iterator[Line]:
    for label, lines in facts:
        for place, line in enumerate(lines):
            text = line if isinstance(line, str) else line.statement()
            yield f"  {'' if place else label:<{width}}  {text}", ""
