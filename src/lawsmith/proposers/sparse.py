"""Sparse regression: a short sum of bank features, under each of several views of the target."""

from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.links import LINKS
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.beam import Beam, forward
from lawsmith.features.views import EXACT, Term, View, Views, ViewSpec
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot

_FIRST_BEAM, _LATER_BEAM = Beam(8, 3, 32), Beam(8, 4, 48, swaps=True)
_LONG_BEAMS, _LONG_BANK = (Beam(2, 9, 150, swaps=True), Beam(2, 9, 600, swaps=True)), (1500, 768)
_OFFERED = 2  # sums of each length, from one task


def plain_sums(context: Context) -> list[Task]:
    """Of the target's logarithm, and of the target over each prefactor."""
    bare = context.structure.no_prefactor
    sums = [ViewSpec("identity", prefactor) for prefactor in dict.fromkeys([*context.prefactors, bare])]
    return _tasks(context, [[ViewSpec("identity", bare, "product")], sums])


def linked_sums(context: Context) -> list[Task]:
    """Under the other links. The likeliest come first, since an exact fit ends the round."""
    bare, prefactors = context.structure.no_prefactor, context.prefactors
    powers = ("reciprocal", "square", "inverse square")
    groups = [[ViewSpec(link, prefactor) for link in powers] for prefactor in prefactors]
    roots = [ViewSpec(link, prefactors[0]) for link in ("root", "inverse root")]
    groups.append([ViewSpec("identity", prefactors[0], "ratio"), *roots])
    functions = [link for link in LINKS if not LINKS[link].power and link != "logarithm"]
    groups += [[ViewSpec(link, bare, form) for link in functions] for form in ("sum", "product")]
    return _tasks(context, groups)


def long_sums(context: Context) -> list[Task]:
    """For tables where many columns each matter a little."""
    bare, bank = context.structure.no_prefactor, context.bank_of(*_LONG_BANK)
    views = [ViewSpec("identity", bare), ViewSpec("identity", bare, "product"), ViewSpec("root", bare)]
    return [task for beam in _LONG_BEAMS for task in _tasks(context, [[view] for view in views], bank, beam)]


def _tasks(
    context: Context, groups: list[list[ViewSpec]], bank: BankSpec | None = None, beam: Beam | None = None
) -> list[Task]:
    """One for each group of views."""
    beam = beam or (_LATER_BEAM if context.cycle else _FIRST_BEAM)
    return [
        context.task(select, views=context.views(specs, bank or context.bank), beam=beam) for specs in groups
    ]


def select(data: Data, snapshot: Snapshot, views: Views, beam: Beam) -> Offers:
    """The best few sums of each length, among all the views."""
    judge = Judge(data, snapshot)
    found: list[tuple[float, View, tuple[Term, ...]]] = []
    for view in views.of(data):
        for error, terms in forward(view, beam, judge.offers):
            found.append((error, view, terms))
            if error < EXACT * (view.target @ view.target):
                judge.offer_all(view.formulas(terms))
                if judge.offers.is_exact:
                    return judge.offers
    found.sort(key=lambda entry: entry[0])
    for count in range(1, beam.depth + 1):
        for _, view, terms in [entry for entry in found if len(entry[2]) == count][:_OFFERED]:
            judge.offer_all(view.formulas(terms))
    return judge.offers
