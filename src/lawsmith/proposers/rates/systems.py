"""Put the rates that were proposed together into systems, and fit those by shooting."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.dynamics import DynamicsContext, Fits, Proposal
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import ONE, Node, const, constants, size, substitute, var
from lawsmith.expressions.values import values
from lawsmith.features.rate_terms import monomials
from lawsmith.model.dynamics.polish import polish
from lawsmith.model.dynamics.prior import shape_price, shapes_bits
from lawsmith.model.dynamics.series import Series
from lawsmith.model.dynamics.shooting import Evidence, Shooter, SystemFit
from lawsmith.model.dynamics.system import (
    form_of,
    rate_of,
    shapes_of,
    split,
    system_of,
    thawed,
    tree_of,
    untied,
    with_rate,
)
from lawsmith.model.space import Space

_COMBINED, _ROTATED = 6, 5
_CONSTANT_BITS = 12.0  # that polishing may save for each, beside its digits
_MARGIN_BITS = 10.0  # behind the best, within which a system is a rival
_NEARLY_CONSTANT = 0.2
_A_TASK = 8
_MOST_ADDED, _SLIGHT = 36, 1e-3  # terms; and the size of each at first, as a share of its rate


def combined(context: DynamicsContext) -> list[Task]:
    """The rates that are best together, given the terms that they share; and the best short ones."""
    tasks = []
    for order in context.orders:
        lists = [context.proposals.get((order, state), []) for state in range(len(context.series.values))]
        lists = [proposals or [Proposal(rate_of([]), 0.0, 1.0)] for proposals in lists]
        systems = _best_together(lists, context.series.spaces[order])
        for rows in (30, 8):
            systems.append(system_of(min(each, key=partial(_rough_length, rows=rows)).rate for each in lists))
        tasks += _tasks(context, order, systems)
    return tasks


def symmetric(context: DynamicsContext) -> list[Task]:
    """If the best system treats its states alike, each proposal in every rate, with the states rotated."""
    tasks, count = [], len(context.series.values)
    for order in context.orders:
        leader, space = context.archive.leader(order).system, context.series.spaces[order][0]
        shapes = [{shape_price(shape, space).pattern for shape in shapes_of(rate)} for rate in leader.args]
        if count == 1 or any(2 * len(each & shapes[0]) < len(each) for each in shapes):
            continue
        systems = [
            system_of(_rotated(proposal.rate, other - state, count, order, space) for other in range(count))
            for state in range(count)
            for proposal in context.proposals.get((order, state), [])[:_ROTATED]
        ]
        tasks += _tasks(context, order, systems)
    return tasks


def _rotated(rate: Node, shift: int, count: int, order: int, space: Space) -> Node:
    columns = np.arange(len(space.dimensions))
    columns[1 : 1 + order * count] = np.roll(
        columns[1 : 1 + order * count].reshape(order, count), -shift, 1
    ).flat
    return split(substitute(tree_of(rate), list(map(var, columns.tolist()))), space)


def shorter_rates(context: DynamicsContext) -> list[Task]:
    return substituted(context, only_shorter=True)


def substituted(context: DynamicsContext, only_shorter: bool = False) -> list[Task]:
    """The best system, with each proposal in the place of one rate."""
    tasks = []
    for order in context.orders:
        leader = context.archive.leader(order).system
        systems = [
            with_rate(leader, state, proposal.rate)
            for state in range(len(leader.args))
            for proposal in context.proposals.get((order, state), [])
            if not only_shorter or size(proposal.rate) < size(leader.args[state])
        ]
        tasks += _tasks(context, order, systems)
    return tasks


def merged(context: DynamicsContext) -> list[Task]:
    """The best system, with a rate from each of the next best; or with a term or a factor less."""
    tasks = []
    for order in context.orders:
        leader, *others = (fit.system for fit in context.archive.ranked(order)[:6])
        points = context.series.columns(context.archive.leader(order).path)
        systems = [
            with_rate(leader, state, rate) for other in others for state, rate in enumerate(other.args)
        ]
        systems += [
            with_rate(leader, state, shorter)
            for state, rate in enumerate(leader.args)
            for shorter in _shortened(rate, context.series.spaces[order][state], points)
        ]
        tasks += _tasks(context, order, systems)
    return tasks


def enlarged(context: DynamicsContext) -> list[Task]:
    """The best system with all the monomials of low degree that it lacks, for polishing to choose among.

    Shooting can tell them apart where noise, or sparse samples, defeat the integral form.
    """
    series, tasks = context.series, []
    for order in context.orders:
        leader, columns, spaces = (
            context.archive.leader(order),
            series.varying_columns(order),
            series.spaces[order],
        )
        points = series.columns(leader.path)
        degree = max(k for k in range(4) if len(spaces) * math.comb(len(columns) + k, k) <= _MOST_ADDED)
        rates = []
        for state, (rate, space) in enumerate(zip(leader.system.args, spaces, strict=True)):
            slight = _SLIGHT * series.scales[state] * series.paces[state] ** order
            added = [
                (const(slight / np.abs(values(shape, points, series.count)).max()), shape)
                for shape in monomials(columns, range(degree + 1))
                if shape not in shapes_of(rate) and shape_price(shape, space).unit_bits < math.inf
            ]
            rates.append(rate_of([*(term.args for term in thawed(rate).args), *added]))
        tasks += _tasks(context, order, [system_of(rates)])
    return tasks


def _shortened(rate: Node, space: Space, points: Floats) -> Iterator[Node]:
    """Without each term; and without each factor that hardly varies, whose mean joins the coefficient."""
    for k, term in enumerate(rate.args):
        others = [each.args for each in (*rate.args[:k], *rate.args[k + 1 :])]
        yield rate_of(others)
        for factors, number in space.algebra.terms(untied(term)).items():
            for factor in factors:
                line = values(space.algebra.tree({(factor,): 1.0}), points, points.shape[1])
                if line.std() < _NEARLY_CONSTANT * abs(line.mean()):
                    rest = space.algebra.tree({tuple(each for each in factors if each != factor): 1.0})
                    yield split(tree_of(rate_of([*others, (const(number * line.mean()), rest)])), space)


def _rough_length(proposal: Proposal, rows: int) -> float:
    return 15 * len(proposal.rate.args) + rows * math.log2(proposal.squares + 1e-12) / 2


def _best_together(lists: Sequence[Sequence[Proposal]], spaces: Sequence[Space]) -> list[Node]:
    def length(chosen: list[Proposal]) -> float:
        bare = [shapes_of(proposal.rate) for proposal in chosen]
        apart = sum(shapes_bits([shapes], [space]) for shapes, space in zip(bare, spaces, strict=False))
        saved = apart - shapes_bits(bare, spaces[: len(bare)])
        return sum(proposal.length for proposal in chosen) - 1.5 * saved  # ties will save more

    beam: list[list[Proposal]] = [[]]
    for proposals in lists:
        beam = sorted(([*chosen, proposal] for chosen in beam for proposal in proposals), key=length)[:12]
    return [system_of(proposal.rate for proposal in chosen) for chosen in beam[:_COMBINED]]


def _tasks(context: DynamicsContext, order: int, systems: Sequence[Node]) -> list[Task]:
    archive = context.archive
    fresh = [system for system in systems if archive.is_new(order, form_of(system))]
    path = context.path(order)
    path = context.series.smoothed_path(order) if path is None else path
    stages = [
        *archive.earlier,
        (archive.evidence, archive.evidence.length(archive.leader(order))),
    ]
    run = partial(fit_systems, stages=stages, path=path)
    return [Task(partial(run, systems=fresh[k : k + _A_TASK])) for k in range(0, len(fresh), _A_TASK)]


def uniform_acceleration(context: DynamicsContext) -> list[Task]:
    """If the motion quickens. A fall from rest also obeys x' = k*sqrt(x), the law of a draining tank."""
    archive, series = context.archive, context.series
    path = series.smoothed_path(2)
    first, last = np.abs(path[len(series.values) :, [0, series.bounds[1] - 1]]).T
    if (last <= first).all():
        return []
    system = system_of(rate_of([(const(1.0), ONE)]) for _ in series.values)
    stages = [(archive.evidence, archive.evidence.length(archive.leader()))]
    return [Task(partial(fit_systems, stages=stages, systems=[system], path=path))]


def fit_systems(
    series: Series, stages: Sequence[tuple[Evidence, float]], systems: Sequence[Node], path: Floats
) -> Fits:
    """Each stage has longer segments than the one before, and the length of the best system on them."""
    starts, fits, work = [(system, path) for system in systems], list[SystemFit](), 0.0
    for evidence, bar in stages:
        shooter, fits = Shooter(series, evidence), []
        for system, start in starts:
            slack = _MARGIN_BITS + _CONSTANT_BITS * len(constants(system))
            fit = shooter.fit(system, start, bar + slack)
            if evidence.length(fit) - np.log2(1 + fit.sharpness).sum() / 2 < bar + slack:
                fits.append(fit)
        starts, work = [(fit.system, fit.path) for fit in fits], work + shooter.work
    shooter.work = work
    for fit in sorted(fits, key=evidence.length):
        fits.append(polish(shooter, fit, bar + _MARGIN_BITS))
        bar = min(bar, evidence.length(fits[-1]))
    return Fits(fits, shooter.work)
