"""Fill a hole in a close fit with a signomial, or with its reciprocal, root or logarithm.

The whole formula is the commonest hole. Nothing need be exact, since the judge fits all the constants again.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.links import LINKS
from lawsmith.expressions.tree import Node, call, chain, const, monomial, num, substitute, transform, var
from lawsmith.expressions.values import values
from lawsmith.features.holes import Holes, doubts, filled, filling, outline
from lawsmith.features.signomials import Pursuit, Signomial
from lawsmith.features.subexpressions import common_functions
from lawsmith.features.views import EXACT
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.fit import predict
from lawsmith.model.judge import Judge, Offers, Snapshot

_HOLES, _FEWEST_ROWS = 2, 30  # in a round
_LINKS = ("identity", "reciprocal", "square", "inverse square", "exponential")
_FUNCTIONS = 2  # from good formulas, that serve as variables too in every other cycle
_STANDING_OUT, _MOST_RUNS = 1e-4, 4  # of the next link's error; and runs of the later passes for such a link
_LEAST_TRUST = 0.05
_LEAST_BEND = 0.1  # the exponential of anything smaller is hardly more than a constant
_SAME_SIGN = 0.9  # the agreement in sign, weighted, that a root needs
_TERM_BITS = 15.0


class _Way(NamedTuple):
    rows: int
    agreement: float  # the share of rows on which the hole must have a value
    trust: float  # the share of rows that count alike, however much the target depends on the hole there
    first_passes: tuple[tuple[int, int], ...]  # as `Pursuit.run` takes them; these rank the links
    later_passes: tuple[tuple[int, int], ...]
    finalists: int  # links
    effective_rows: tuple[int, ...]  # as in `Beam`; a sum is offered for each


_CLEAN = _Way(256, 0.9, 0.95, ((0, 12), (3, 50)), ((6, 80), (9, 80), (5, 80)), 1, (8, 24))
_NOISY = _Way(512, 0.7, 0.3, ((0, 6), (2, 10)), ((2, 12), (4, 16)), 2, (16, 64, 256))


class _Trial(NamedTuple):
    link: str
    sign: Node  # that multiplies the link's inverse
    pursuit: Pursuit


class _Holes(Holes):
    pass


def propose(context: Context) -> list[Task]:
    if not context.archive.front or context.data.count < _FEWEST_ROWS or not context.structure.columns:
        return []
    space, trees = context.data.space, context.good_trees()
    memory = context.memory(_Holes)
    holes = memory.take(space, trees, round(_HOLES * context.budget.width))
    functions = dict.fromkeys(each for group in common_functions(space, trees) for each in group)
    # A column that the best formula lacks may be just what a hole needs.
    atoms = [
        *map(var, context.suspects()),
        *list(functions)[: _FUNCTIONS * (context.cycle % 2 == 0 < context.cycle)],
    ]
    return [
        context.task(fill, marked=marked, atoms=atoms, visit=memory.visits[outline(marked)], rng=rng)
        for marked, rng in zip(holes, context.rngs(len(holes)), strict=True)
    ]


def fill(
    data: Data, snapshot: Snapshot, marked: Node, atoms: Sequence[Node], visit: int, rng: np.random.Generator
) -> Offers:
    judge, way = Judge(data, snapshot), _NOISY if snapshot.is_noisy else _CLEAN
    X, y = data.X[:, : way.rows], data.y[: way.rows]
    wanted, slopes = filling(marked, X, y)
    weights = snapshot.likelihood.precision if snapshot.is_noisy else balanced_weights(data)
    weights, table = np.abs(slopes * weights[: len(y)]), np.array([values(atom, X, len(y)) for atom in atoms])
    defined = np.isfinite([wanted, weights, *table]).all(axis=0) & (wanted != 0)
    if defined.mean() < way.agreement:
        return judge.offers
    wanted, weights, table = wanted[defined], weights[defined], table[:, defined]
    is_sure = visit <= 2 and not doubts(marked)
    trust = way.trust if is_sure else rng.uniform(_LEAST_TRUST, way.trust)
    trials = list(
        _trials(data, wanted, weights, table, trust, root=2 if snapshot.is_noisy else 3 - visit % 2)
    )
    for trial in trials:
        trial.pursuit.run(way.first_passes, rng)
    trials.sort(key=lambda trial: trial.pursuit.error)
    # On smooth rows every link soon fits well. One that stands out is worth more work.
    bar = _STANDING_OUT * trials[1].pursuit.error if len(trials) > 1 else 0.0
    for link, sign, pursuit in trials[: way.finalists]:
        for _ in range(_MOST_RUNS):
            pursuit.run(way.later_passes, rng)
            if pursuit.error > bar:
                break
        for found in _best(pursuit.sums, way.effective_rows):
            piece = call("mul", sign, _written(found, link, table.min(axis=1) > 0))
            tree = filled(marked, substitute(piece, atoms))
            if not np.isfinite(predict(data, data.space.encode(tree))).all():
                # An approximation may stray out of a root's or logarithm's range, where the law does not.
                tree = filled(marked, substitute(transform(piece, _with_absolute_value), atoms))
            judge.offer_all([tree])
    judge.offers.work += sum(trial.pursuit.work for trial in trials)
    return judge.offers


def _trials(
    data: Data, wanted: Floats, weights: Floats, table: Floats, trust: float, root: int
) -> Iterator[_Trial]:
    """One for each link that applies."""
    for name in _LINKS:
        link = LINKS[name]
        sign = num(1) if link.power in (1, -1, None) else _sign(wanted * weights, table)
        if sign is None or not data.space.language.can_write(link.inverse):
            continue
        factor = values(sign, table, len(wanted))
        seen, scaled = link.forward(wanted / factor), np.abs(weights * factor / link.slope(wanted / factor))
        sizes = np.abs(seen) + np.median(np.abs(seen))
        scaled = np.minimum(scaled, np.quantile(scaled * sizes, 1 - trust) / sizes)
        bends = link.power or np.median(np.abs(wanted)) > _LEAST_BEND
        if bends and np.abs(wanted).max() < link.largest and 0 < np.linalg.norm(seen * scaled) < np.inf:
            yield _Trial(name, sign, Pursuit(table, seen, scaled, root))


def _with_absolute_value(node: Node) -> Node:
    if node.op not in ("sqrt", "log") or node.args[0].op != "add":
        return node
    return call(node.op, call("sqrt", call("square", *node.args)))


def _sign(wanted: Floats, table: Floats) -> Node | None:
    """A product of a few variables that has the wanted sign, since a root has none of its own."""
    counts = np.abs(wanted).clip(max=np.median(np.abs(wanted)))  # noise may turn the smallest
    signed = np.flatnonzero(table.min(axis=1) < 0).tolist()
    for chosen in (chosen for count in range(4) for chosen in combinations(signed, count)):
        agreement = np.average(np.sign(wanted) * np.sign(table[list(chosen)]).prod(axis=0), weights=counts)
        if abs(agreement) > _SAME_SIGN:
            return chain("mul", [num(np.sign(agreement)), *map(var, chosen)])
    return None


def _best(sums: Sequence[Signomial], effective_rows: Sequence[int]) -> list[Signomial]:
    """By description length on each number of rows."""
    bits = _TERM_BITS * np.array([len(each.weights) for each in sums])
    errors = np.log2([each.error + EXACT for each in sums])
    return [
        sums[place]
        for place in dict.fromkeys(int(np.argmin(bits + rows / 2 * errors)) for rows in effective_rows)
    ]


def _written(found: Signomial, name: str, is_positive: Floats) -> Node:
    """The link's inverse, with the powers that all terms share outside it."""
    link, exponents = LINKS[name], found.exponents
    shared = np.median([exponents.min(axis=0), exponents.max(axis=0), 0 * exponents[0]], axis=0)
    if link.power in (2, -2):  # only what cannot change sign may leave a root
        shared = np.where(is_positive, shared, 4 * np.trunc(shared / 4))
    shared *= link.power is not None
    terms = (
        call("mul", const(weight), monomial(each - shared))
        for each, weight in zip(exponents, found.weights, strict=True)
    )
    inverse = substitute(link.inverse, [chain("add", terms)])
    return call("mul", monomial(shared / (link.power or 1)), inverse)
