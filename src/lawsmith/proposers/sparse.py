"""Sparse regression: a short sum of bank features, under each of several views of the target."""

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.links import LINKS
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.beam import Beam, forward
from lawsmith.features.views import EXACT, Linearisation, Term, View, Views, ViewSpec
from lawsmith.model.data import Data
from lawsmith.model.fit import predict
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.likelihoods.base import SEARCH_CARE
from lawsmith.model.likelihoods.tally import Tally

_FIRST_BEAM, _LATER_BEAM = Beam(8, 3, 32), Beam(8, 4, 48, swaps=True)
_LONG_BEAMS, _LONG_BANK = (Beam(2, 9, 150, swaps=True), Beam(2, 9, 600, swaps=True)), (1500, 768)
_OFFERED = 2  # sums of each length, from one task
_TALLY_BANKS = ((120, 1024), (1500, 1024))  # among many features, noise hides the plain ones
_SCORINGS, _INSIDE = 2, 0.02  # see `score`; and the counts by which a guide keeps from the ends of the range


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


def generalised_sums(context: Context) -> list[Task]:
    """Generalised linear models of counts and outcomes, under the logarithm or the logit.

    Neither link can be applied to a target that is 0, so each is linearised about a prediction.
    """
    likelihood, bare = context.archive.likelihood, context.structure.no_prefactor
    if not isinstance(likelihood, Tally):
        return []
    spec = ViewSpec("logit", bare) if likelihood.highest == 1 else ViewSpec("identity", bare, "product")
    guide = context.archive.prediction if context.cycle else likelihood.mean
    banks = [context.bank_of(*size, scans=False) for size in _TALLY_BANKS]
    return [context.task(score, views=context.views([spec], bank), guide=guide) for bank in banks]


def _tasks(
    context: Context, groups: list[list[ViewSpec]], bank: BankSpec | None = None, beam: Beam | None = None
) -> list[Task]:
    """One for each group of views."""
    beam = beam or (_LATER_BEAM if context.cycle else _FIRST_BEAM)
    return [
        context.task(select, views=context.views(specs, bank or context.bank), beam=beam) for specs in groups
    ]


def select(data: Data, snapshot: Snapshot, views: Views, beam: Beam) -> Offers:
    judge = Judge(data, snapshot)
    _offer_sums(judge, views, beam)
    return judge.offers


def score(data: Data, snapshot: Snapshot, views: Views, guide: Floats) -> Offers:
    """Fisher's scoring: select about the guide, and then about the best sum that this gives."""
    judge, likelihood = Judge(data, snapshot), snapshot.likelihood
    assert isinstance(likelihood, Tally)
    for _ in range(_SCORINGS):
        guide = likelihood.within(guide, _INSIDE)
        about = Linearisation(likelihood.weights(guide, SEARCH_CARE), guide)
        _offer_sums(judge, views._replace(linearisation=about), _LATER_BEAM, eager=True)
        if not judge.offers.individuals:
            break
        best = min(judge.offers.individuals, key=lambda each: likelihood.length(*each[1:]))
        guide = np.nan_to_num(predict(data, data.space.encode(best.tree)))
    return judge.offers


def _offer_sums(judge: Judge, views: Views, beam: Beam, eager: bool = False) -> None:
    """The best few of each length, among all the views."""
    found: list[tuple[float, View, tuple[Term, ...]]] = []
    for view in views.of(judge.data):
        for error, terms in forward(view, beam, judge.offers):
            found.append((error, view, terms))
            if error < EXACT * (view.target @ view.target):
                judge.offer_all(view.formulas(terms))
                if judge.offers.is_exact:
                    return
    found.sort(key=lambda entry: entry[0])
    for count in range(1, beam.depth + 1):
        for _, view, terms in [entry for entry in found if len(entry[2]) == count][:_OFFERED]:
            judge.offer_all(view.formulas(terms), eager)
