"""After the search: fit the best systems on all rows and on the longest segments that they hold over."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lawsmith.archives.systems import EXACT_SPREAD, MOST_GROWTH, SystemArchive, residuals
from lawsmith.arrays import Floats, Ints
from lawsmith.contexts.dynamics import DynamicsContext
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import Node, constants
from lawsmith.model.dynamics.series import Series
from lawsmith.model.dynamics.shooting import SystemFit
from lawsmith.model.dynamics.system import shapes_of, thawed
from lawsmith.model.evidence import probabilities
from lawsmith.proposers.rates.systems import enlarged, fit_systems, merged, shorter_rates, substituted

_REFITTED, _CONTENDING_BITS = 4, 15.0
_STRAYING, _FOLLOWED = 4.0, 0.1  # what a system may leave: times the shorter segments', and of the scale
_EXTRA_WORK = 1.5  # past the search's effort
_LENGTHENINGS, _SHORTENINGS = 2, 6
_SIGNIFICANT_BITS = 6.0  # by which a system must beat the one in which nothing changes
_TEMPERATURE = 1.5  # the prior and the noise are only models, so odds are taken to the power of 1 over this
# Forms that were not found are as probable as the best when a rate has so many bits, and twice as probable
# for each so many more. If the best leaves a pattern, they are at least as probable.
_UNFOUND_BITS, _UNFOUND_DOUBLING = 48.0, 7.0
_HIDDEN_BITS = 4.0  # against a further term that the noise hides
_SAME_PATH = 0.05  # of the noise, over all rows together
_DETERMINED = 2.5  # standard errors from 0
_RELATIVE_BITS = 3.0  # by which noise in proportion to the states must be likelier
_ISOLATED = 3.0  # times its neighbours' residuals
_WILD, _MOST_WILD = 6.0, 0.05  # robust standard deviations; and the share of rows that may be beyond


def final_fit(context: DynamicsContext, whole: Series) -> SystemArchive:
    """`whole` is the context's own series, unless that was a sample of it."""
    if context.archive.leader().spreads.max() > EXACT_SPREAD:
        _allow_misfit(context)
    _shorten(context)
    if whole is context.series:
        return context.archive
    final = _on_all_rows(context.archive, replace(whole, known_paces=context.series.paces))
    final.allow_misfit()
    return final


def _allow_misfit(context: DynamicsContext) -> None:
    archive = context.archive
    if not archive.earlier and (longer := archive.longer()):
        # Over longer segments a weak friction adds up, and a misfit does not.
        for fit in archive.ranked()[:_REFITTED]:
            _refit(longer, fit.system, fit.path)
        if (
            longer.leader().spreads < np.minimum(_STRAYING * archive.leader().spreads, _FOLLOWED)
        ).all() and longer.leader().growth < MOST_GROWTH:
            context.archive, context.orders = longer, [longer.leader().order]
            _run(context, substituted, enlarged)
    context.archive.allow_misfit()


def _shorten(context: DynamicsContext) -> None:
    """Shed the terms that are idle, or that only imitate a slight misfit."""
    archive = context.archive
    context.orders = [archive.leader().order]
    for _ in range(_SHORTENINGS):
        before = archive.leader()
        _run(context, merged, *[shorter_rates] * bool(archive.evidence.misfit))
        if archive.leader() is before:
            break


def _run(context: DynamicsContext, *steps: Callable[[DynamicsContext], list[Task]]) -> None:
    budget = context.budget
    for task in (task for step in steps for task in step(context)):
        if budget.left + (budget.reserve if context.settings.seconds else _EXTRA_WORK) < 0:
            break
        result = task.run(context.series)
        budget.work += result.work
        for fit in result.candidates:
            context.archive.add(fit)
    context.archive.review()


def _on_all_rows(archive: SystemArchive, whole: Series) -> SystemArchive:
    final = SystemArchive(whole, {fit.order for fit in _contenders(archive)})
    for fit in _contenders(archive):
        # More rows may rule out an exact number or a tie that the sample allowed.
        _refit(final, thawed(fit.system), whole.smoothed_path(fit.order))
    for _ in range(_LENGTHENINGS):
        if not (final.is_explained(final.leader()) and (longer := final.longer())):
            break
        for fit in _contenders(final):
            _refit(longer, fit.system, fit.path)
        if not longer.holds_beside(final):
            break
        final = longer
    return final


def _contenders(archive: SystemArchive) -> list[SystemFit]:
    length, ranked = archive.evidence.length, archive.ranked()[:_REFITTED]
    return [fit for fit in ranked if length(fit) < length(ranked[0]) + _CONTENDING_BITS]


def _refit(archive: SystemArchive, system: Node, path: Floats) -> None:
    stage = archive.evidence, archive.evidence.length(archive.leader())
    for fit in fit_systems(archive.series, [*archive.earlier[-1:], stage], [system], path).candidates:
        archive.add(fit)
    archive.review()


def ranked_forms(archive: SystemArchive) -> list[tuple[SystemFit, float]]:
    """Each with its probability, the best first. There are none if nothing beats standing still."""
    ranked, length = archive.ranked(), archive.evidence.length
    is_steady = not any(map(shapes_of, ranked[0].system.args))
    if is_steady and len(archive.series.bounds) == 2 and 1 in archive.orders:
        ranked = archive.ranked(1)  # of one run, x' = c says more than x'' = 0
    best = ranked[0]
    if length(best) > length(archive.still) - _SIGNIFICANT_BITS:
        return []
    if best.spreads.max() < EXACT_SPREAD:
        return [(best, 1.0)]
    ranked = _distinct([fit for fit in ranked if fit is best or _is_determined(fit, archive)], archive.series)
    bits = np.array([length(fit) - length(best) for fit in ranked]) / _TEMPERATURE
    unfound = min((_UNFOUND_BITS - best.bits / len(best.spreads)) / _UNFOUND_DOUBLING, _HIDDEN_BITS)
    shares = probabilities(bits, unfound if archive.is_explained(best) else min(unfound, 0.0))
    return [
        (fit, float(share)) for fit, share in zip(ranked, shares, strict=True) if share > 1e-3 or fit is best
    ]


def _distinct(fits: list[SystemFit], series: Series) -> list[SystemFit]:
    """The first of those that have the same solutions, as sqrt(x) and sqrt(abs(x)) may."""
    kept, errors = list[SystemFit](), list[Floats]()
    for fit in fits:
        own = residuals(series, fit) / fits[0].spreads.clip(min=EXACT_SPREAD)[:, None]
        if all(np.linalg.norm(own - other) > _SAME_PATH for other in errors):
            kept.append(fit)
            errors.append(own)
    return kept


def _is_determined(fit: SystemFit, archive: SystemArchive) -> bool:
    """A system with a constant that may as well be 0, or infinite, is a shorter one in disguise."""
    values = np.array([leaf.value for leaf in constants(fit.system)])
    return bool((np.diag(fit.covariance(archive.evidence)) < np.square(values / _DETERMINED)).all())


def relative_profiles(archive: SystemArchive) -> Floats | None:
    """New `Series.profiles`, if the residuals grow with the best solution, and the smoother missed that.

    A smoother cannot see the noise of sparse rows. The states vote together, since one method measured them.
    """
    series, fit = archive.series, archive.leader()
    profiles, gain = series.profiles.copy(), 0.0
    for profile, values, path in zip(profiles, series.values, fit.path, strict=False):
        if not np.ptp(profile) and min(values.min(), path.min()) > 0:
            sizes = path / np.exp(np.log(path).mean())
            bits = series.count * np.log2(
                np.linalg.norm(values - path) / np.linalg.norm((values - path) / sizes)
            )
            if bits > 0:
                profile[:], gain = sizes, gain + bits
    return profiles if gain > _RELATIVE_BITS and fit.spreads.max() > EXACT_SPREAD else None


def outliers(archive: SystemArchive) -> Ints:
    """Rows that stand far from the best solution while their neighbours do not, the worst first."""
    errors = np.abs(residuals(archive.series, archive.leader()))
    beside = np.maximum(np.roll(errors, 1, axis=1), np.roll(errors, -1, axis=1))
    scales = 1.4826 * np.median(errors, axis=1, keepdims=True) + EXACT_SPREAD
    sizes = np.where(errors > _ISOLATED * beside, errors / scales, 0.0).max(axis=0)
    wild = np.flatnonzero(sizes > _WILD)
    return wild[np.argsort(-sizes[wild])] if len(wild) <= _MOST_WILD * len(sizes) else wild[:0]
