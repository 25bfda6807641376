"""Regimes: find where a law may break, search each side by itself, and offer the pieces as cases."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, permutations, product
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.contexts.formula import Context, Solver
from lawsmith.engine.task import Task
from lawsmith.expressions.cases import cases_of, has_cases, where
from lawsmith.expressions.tree import Node, const, monomial, transform, var
from lawsmith.expressions.values import values
from lawsmith.features.logarithms import full_exponents
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.length import description_length
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.monomials import with_dimension
from lawsmith.proposers.regimes.pieces import best_of, common_curves, line_along
from lawsmith.proposers.regimes.segments import ROWS, Split, scan

_FEWEST_ROWS, _SEARCHED_ROWS = 8, 15  # in the table; and on a side, to show more than a common curve
_FEWEST_READINGS = 5  # beside the rows at a limit
_COLUMNS, _GROUPS = 6, 6  # along which a break is sought
_SMOOTH_BITS = 12.0  # by which a split may trail a formula with no break, and still be searched
_CHEAPEST_BITS, _CHEAPEST_CONSTANTS = 12.0, 3  # of any law with a break, as the posterior prices it
_SPLITS, _RUNNER_UP_BITS = 2, 10.0  # searched in a round; and how far the second may trail the first
_MARGIN, _SIDE_ROWS = 0.06, 256  # the share of a side's rows, next to the cut, that may belong to the other
_COMMON_BITS, _BESIDE_LIMIT_BITS = 5.0, 9.0  # the dearest of the catalogue's curves that are tried as pieces
_KNOWN = 3  # of the front's smooth formulas, that are tried as pieces
_LABELS = 100  # that each piece may use, so that no constant is tied to another piece's
_SCAN_WORK = 6e-3  # for each axis

Search = Callable[[Data, Sequence[int]], tuple[list[Node], float]]


class Sides(NamedTuple):
    along: Node
    cuts: Sequence[float]
    rows: Sequence[Ints]  # of each side
    columns: Sequence[int]  # that the pieces may use
    weights: Floats
    is_at_limit: bool = False  # such rows leave no doubt of the break, so more pieces are worth trying


@dataclass
class _Visited:
    along: Node
    rows: Ints  # below each cut
    visits: int = 0


class _Splits(list[_Visited]):
    def visit(self, along: Node, rows: Ints, margin: float) -> int:
        """How often this split, or one within so many rows of it, has been visited before."""
        alike = (each for each in self if each.along == along and len(each.rows) == len(rows))
        if not (split := next((each for each in alike if np.abs(each.rows - rows).max() <= margin), None)):
            self.append(split := _Visited(along, rows))
        split.visits += 1
        return split.visits - 1


class _Scan(NamedTuple):
    weights: Floats
    smooth: Split
    splits: list[Split]


class _Scans(list[_Scan]):
    """Those that `propose` has not yet read."""

    cycle = -1  # of the last


def locate(context: Context) -> list[Task]:
    """Scan for breaks, at most once a cycle. A later round follows up what is found."""
    if not context.settings.most_breaks or context.data.count < _FEWEST_ROWS or not context.archive.front:
        return []
    columns, breaks = context.structure.columns[:_COLUMNS], context.settings.most_breaks
    scans = context.memory(_Scans)
    if _is_ruled_out(context) or scans.cycle == context.cycle or not (axes := _axes(context, columns)):
        return []
    scans.cycle = context.cycle
    task = context.task(_scanned, weights=_weights(context), columns=columns, axes=axes, breaks=breaks)
    return [task._replace(remember=scans.append)]


def _is_ruled_out(context: Context) -> bool:
    """Whether the best formula leaves plain noise on many rows, and is shorter than any law with a break."""
    archive, best = context.archive, context.archive.front.best
    cheapest = archive.likelihood.length(_CHEAPEST_BITS, _CHEAPEST_CONSTANTS, best.spread)
    return archive.leaves_plain_noise and best.length(archive.likelihood) < cheapest


def _scanned(
    data: Data, snapshot: Snapshot, weights: Floats, columns: Sequence[int], axes: Sequence[Node], breaks: int
) -> Offers:
    found = _Scan(weights, *scan(data, weights, columns, axes, breaks))
    return Offers(version=snapshot.version, work=_SCAN_WORK * len(axes), memory=found)


def _weights(context: Context) -> Floats:
    """Under which a constant leaves residuals of size 1."""
    data, weights = context.data, context.archive.trusted_weights()
    mean = np.average(data.y, weights=np.square(weights / weights.max()))
    return weights / (root_mean_square(weights * (data.y - mean)) or 1.0)


def propose(context: Context) -> list[Task]:
    """A split first gets common curves as its pieces. If it stays promising, each side gets a search."""
    data, archive, tasks = context.data, context.archive, list[Task]()
    if not (scans := context.memory(_Scans)):
        return []
    latest, weights = scans[-1], _weights(context)
    scans.clear()
    smooth = [each.tree for each in archive.front.pareto_optimal() if not has_cases(each.tree)]
    is_unfinished = has_cases(archive.front.best.tree) and archive.pattern.found
    for along, cuts in _splits(context, latest):
        places = values(along, data.X, data.count)
        rows = np.array([(places < cut).sum() for cut in cuts])
        visits = context.memory(_Splits).visit(along, rows, _MARGIN / 2 * data.count)
        sides = _sides(places, cuts)
        # The second visit searches the sides, which takes enough rows.
        allowed_visits = 2 if max(map(len, sides)) >= _SEARCHED_ROWS else 1
        if visits < allowed_visits or (is_unfinished and not tasks):
            seed = int(context.rngs(1)[0].integers(2**31))
            search = partial(_searched, context.solve, seed) if visits else None
            problem = Sides(along, cuts, sides, context.structure.columns[:_COLUMNS], weights)
            tasks.append(context.task(solve_sides, problem=problem, known=smooth[-_KNOWN:], search=search))
    return tasks


def at_limits(context: Context) -> list[Task]:
    data = context.data
    columns = context.structure.columns[:_COLUMNS] if context.settings.most_breaks else ()
    problems = (
        Sides(var(column), [cut], sides, columns, _weights(context), is_at_limit=True)
        for column in columns
        for cut, sides in _cuts_at_limits(data.X[column], data.y)
    )
    return [context.task(solve_sides, problem=problem, known=[], search=None) for problem in problems]


def _cuts_at_limits(x: Floats, y: Floats) -> Iterator[tuple[float, list[Ints]]]:
    """Where the rows at one end of the column all read the target's least value, or its greatest."""
    for is_tied in (y == y.min(), y == y.max()):
        if len(np.unique(x[is_tied])) > 1 and (~is_tied).sum() >= _FEWEST_READINGS:
            for below, above in permutations([np.flatnonzero(is_tied), np.flatnonzero(~is_tied)]):
                if x[below].max() < x[above].min():
                    yield (x[below].max() + x[above].min()) / 2, [below, above]


def _searched(solve: Solver, seed: int, side: Data, columns: Sequence[int]) -> tuple[list[Node], float]:
    return solve(side, columns, seed)


def _splits(context: Context, found: _Scan) -> Iterator[tuple[Node, tuple[float, ...]]]:
    """That of the best formula, if it has one; and those that fit about as well as anything smooth."""
    data, archive, best = context.data, context.archive, context.archive.front.best
    if tests := cases_of(best.tree)[0]:
        yield tests[0].args[0], tuple(test.args[1].value for test in tests)
    (weights, smooth, splits), count = found, min(data.count, ROWS)
    left = float(np.square((weights * (data.y - archive.predict(best.tree)))[:count]).sum())
    length = description_length(best.bits, best.parameters, math.sqrt(left / count), count)

    def may_win(split: Split) -> bool:
        """Under noise, no pieces can fit much better than the polynomials did."""
        cheapest = (_CHEAPEST_BITS * len(split.cuts), _CHEAPEST_CONSTANTS * len(split.cuts))
        hoped = description_length(*cheapest, math.sqrt(split.squares / count), count)
        return hoped < length + _SMOOTH_BITS or (data.has_many_digits and not archive.is_noisy)

    limit = min(smooth.bits + _SMOOTH_BITS, splits[0].bits + _RUNNER_UP_BITS) if splits else 0.0
    chosen = [split for split in splits[:_SPLITS] if split.bits < limit]
    # Two breaks often fit better only because polynomials are poor pieces.
    chosen += [split for split in splits if len(split.cuts) == 1 and chosen][:1]
    yield from ((split.along, split.cuts) for split in chosen if may_win(split))


def _axes(context: Context, columns: Sequence[int]) -> list[Node]:
    """The columns; and their dimensionless groups, or with no units the products that bend the law."""
    data, groups = context.data, context.structure.shape.groups
    if data.space.has_units:
        every = [*columns, *(column for column in data.fixed_columns if data.space.dimensions[column])]
        named = [each.exponents for each in data.space.groups.inputs] if data.space.groups.exist else []
        others = [full_exponents(data, every, each) for each in with_dimension(data.space, every)[0]]
        groups = [*named[: _GROUPS // 2], *(each * (-1 if each.sum() < 0 else 1) for each in others)]
    # A power of a group breaks where the group does.
    distinct: dict[tuple[float, ...], Floats] = {}
    for each in (each for each in groups if np.count_nonzero(each) > 1):
        distinct.setdefault(tuple(each / each[np.flatnonzero(each)[0]]), each)
    products = [monomial(each) for each in distinct.values()]
    axes = [*map(var, columns), *products[:_GROUPS]]
    return [axis for axis in axes if data.space.language.can_write(axis)]


def _sides(places: Floats, cuts: Sequence[float]) -> list[Ints]:
    """The rows of each piece, less those next to a cut."""
    sides = []
    for low, high in pairwise([-math.inf, *cuts, math.inf]):
        rows = np.flatnonzero((low <= places) & (places < high))
        ranks, margin = np.argsort(np.argsort(places[rows])), int(_MARGIN * len(rows))
        inside = (ranks >= margin * (low > -math.inf)) & (ranks < len(rows) - margin * (high < math.inf))
        sides.append(rows[inside][:_SIDE_ROWS])
    return sides


def solve_sides(
    data: Data, snapshot: Snapshot, problem: Sides, known: Sequence[Node], search: Search | None
) -> Offers:
    """Offer the best pieces together, and each runner-up with the other sides' best. `known` are smooth."""
    judge, options, weights = Judge(data, snapshot), [], problem.weights
    if min(map(len, problem.rows)) < 2:
        return judge.offers
    sides = [
        replace(data.take(rows), weight=np.square(weights[rows] / weights[rows].max()), sigma=None)
        for rows in problem.rows
    ]
    most_bits = _BESIDE_LIMIT_BITS if problem.is_at_limit else _COMMON_BITS
    for side in sides:
        curves, work = common_curves(side, problem.along, problem.columns, most_bits)
        is_searched = side.count >= _SEARCHED_ROWS
        found, more_work = search(side, problem.columns) if search and is_searched else ([], 0.0)
        judge.offers.work += work + more_work
        options.append((curves, best_of(side, [*found, *known])))
    # Each source's best for each side; then a source's runner-up on one side.
    leaders = list(product(*([source[0] for source in sources if source] for sources in options)))
    variations = [
        (*leaders[0][:place], piece, *leaders[0][place + 1 :])
        for place, sources in enumerate(options if leaders else ())
        for source in sources
        for piece in source[1:]
    ]
    # On few rows other curves fit a side as well as a line, but a broken line is by far the commonest.
    lines = tuple(line_along(side, problem.along) for side in sides)
    for pieces in dict.fromkeys([*leaders, lines, *variations]):
        joins = product((True, False), repeat=len(problem.cuts))
        trees = (_in_cases(problem.along, problem.cuts, pieces, joined) for joined in joins)
        judge.offer_all(trees, eager=problem.is_at_limit or pieces in (*leaders[:1], lines))
    return judge.offers


def _in_cases(along: Node, cuts: Sequence[float], pieces: Sequence[Node], joined: Sequence[bool]) -> Node:
    """A break's constant has a label, so that it is never rounded or merged with another."""

    def apart(place: int) -> Node:
        offset = _LABELS * (place + 1)
        return transform(pieces[place], lambda node: node._replace(label=node.label and node.label + offset))

    tree = apart(len(cuts))
    for place in reversed(range(len(cuts))):
        tree = where(along, const(cuts[place], _LABELS - 1 - place), apart(place), tree, joined[place])
    return tree
