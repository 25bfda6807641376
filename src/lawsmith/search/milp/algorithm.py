"""Algorithm 1: in each generation, K MILPs choose among the features, and the chosen ones breed."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import ONE, Node
from lawsmith.expressions.values import values as evaluate
from lawsmith.search.explicit.objective import root_mean_square
from lawsmith.search.milp.features import Breeder
from lawsmith.search.milp.incumbent import INCUMBENT_WORK, incumbent
from lawsmith.search.milp.programs import Program, Solution
from lawsmith.search.space import Space
from lawsmith.search.workers import Budget, task_rng

if TYPE_CHECKING:
    from lawsmith.search.milp.method import MILP

_CHECKED_ROWS = 512  # on which a feature must be finite, and a relation is validated
_HUGE = 5.0  # times its RMS: a feature so large at the off-surface point meets Eq. 3 with next to no weight
_FEATURES_A_ROW = 2 / 3  # with more, they can pass through every row
_KEPT_SHARE = 0.75  # of the set, at most, or there would be no room to evolve
_TIE_BREAK = 2e-3  # of λ, for each bit of a feature: a − b is then chosen before a² − b²
_NOISE_PENALTY = 6.0  # λ, in least absolute errors for each spare row: what a useless feature seldom gains
_FEWEST_SPARE = 12  # rows; fewer would make λ dearer than the error itself
_SCREENED_SHARE = 0.5  # of the free places; simple features get the rest, since Eq. 5 often passes them over
_JITTER_BITS = 1.0  # so that other simple features get a turn in each generation
_LEAST_NOVELTY = 1e-3
_TRIES = 10  # offspring looked at, for each that is wanted
_FEATURE_WORK, _BREEDING_WORK = 1e-4, 8e-3


class Cases(NamedTuple):
    """One generation's fitness cases. Rows are in random order."""

    X: Floats  # (columns, rows)
    off_surface: Floats | None = None  # points where no law holds, like X; the first is Eq. 3's
    y: Floats | None = None  # a target, in place of those points: Eq. 3 then keeps its weight from zero
    weight: Floats | None = None  # multiplies each row's error


class Relation(NamedTuple):
    """Σ weight·feature = 0; or, if there is a target, ∝ y."""

    features: tuple[Node, ...]  # heaviest first
    weights: Floats
    shares: Floats  # of the weight, with the features at one scale
    error: float  # mean absolute, on rows beyond the program's if there are any, as a share of c


class Outcome(NamedTuple):
    relation: Relation | None
    subset: tuple[int, ...]
    work: float


class FeatureSet(NamedTuple):
    """FS, as the solver sees it: features of unit RMS. A target comes first, with None for its tree."""

    trees: list[Node | None]
    scales: Floats
    program: Program
    validation: Floats  # (features, rows)
    bits: Floats
    penalty: float = 0.0

    def among(self, chosen: Ints) -> "FeatureSet":
        trees = [self.trees[i] for i in chosen]
        return FeatureSet(
            trees, self.scales[chosen], self.program.among(chosen), self.validation[chosen], self.bits[chosen]
        )


class Selection(NamedTuple):
    """Generate_Expression_MILP, as a pure task."""

    features: FeatureSet
    excluded: tuple[tuple[int, ...], ...]
    nodes: int
    seconds: float

    def solve(self, _problem: object = None) -> Outcome:
        trees, scales, program, validation, bits, penalty = self.features
        prices = penalty * (1 + _TIE_BREAK * bits)
        start = incumbent(program, prices, self.excluded)
        solution = program.l0(prices, self.excluded, self.nodes, self.seconds, start)
        work = solution.work + INCUMBENT_WORK * len(trees)
        if solution.weights is None:
            return Outcome(None, (), work)
        support = solution.support.tolist()
        chosen = {i: tree for i in support if (tree := trees[i]) is not None}
        weights, shares = solution.weights / scales, np.abs(solution.weights[list(chosen)])
        error = float(np.abs(solution.weights @ validation).mean() / program.c)
        relation = Relation(tuple(chosen.values()), weights[list(chosen)], shares / shares.sum(), error)
        return Outcome(relation if chosen else None, tuple(support), work)


class Algorithm:
    """Yields one MILP at a time from `selections`, and must `absorb` its outcome before the next."""

    def __init__(
        self, method: "MILP", space: Space, columns: Sequence[int], budget: Budget, seed: int
    ) -> None:
        self.method, self.space, self.budget, self.seed = method, space, budget, seed
        self.breeder = Breeder(space, method.language(space.language), columns)
        self.survivors: list[Node] = []
        self.generation, self._is_over = 0, False
        self._outcome: Outcome | None = None
        self._penalty = float(method.penalty)  # the last generation's

    def selections(self, cases: Callable[[np.random.Generator], Cases]) -> Iterator[Selection]:
        method = self.method
        for generation in range(method.generations):
            rng, relations = task_rng(self.seed, generation, 0), list[Relation]()
            with np.errstate(all="ignore"):
                families = self._feature_sets(cases(rng), rng)
            self.generation, self._is_over = generation, False
            for place, family in enumerate(families):
                excluded: tuple[tuple[int, ...], ...] = ()
                for _ in range(place, method.subsets, len(families)):
                    if self._is_over or self.budget.left <= 0:
                        break
                    self._outcome = None
                    nodes = min(int(method.nodes), family.program.nodes_within(self.budget.left))
                    yield Selection(family, excluded, nodes, self._seconds)
                    if self._outcome is None or not self._outcome.subset:
                        break  # the cuts have left no subset, or the limits no time to find one
                    excluded += (self._outcome.subset,)
                    relations += [self._outcome.relation] if self._outcome.relation else []
            if self.budget.left <= 0:
                return
            self.survivors = [] if self._is_over else _heaviest(relations, method.survivors)

    def absorb(self, outcome: Outcome) -> None:
        self._outcome = outcome

    def start_afresh(self) -> None:
        """End this generation with no survivors: its features have given their law."""
        self._is_over = True

    @property
    def _seconds(self) -> float:
        """The solver may watch the clock only where the budget does, or results would not repeat."""
        return self.budget.left if self.budget.reason == "time" else math.inf

    def _charged(self, solution: Solution) -> Solution:
        self.budget.work += solution.work
        return solution

    def _feature_sets(self, cases: Cases, rng: np.random.Generator) -> list[FeatureSet]:
        """One set; or, where no weight may have a unit, one for each dimension, the best fitting first."""
        method, breeder = self.method, self.breeder
        room = min(method.max_features, max(int(_FEATURES_A_ROW * min(method.rows, cases.X.shape[1])), 3))
        few = len(breeder.columns) <= room // 2  # else the columns compete for a place like any feature
        kept = list(dict.fromkeys([ONE, *(breeder.columns if few else []), *self.survivors]))
        kept = kept[: max(int(_KEPT_SHARE * room), 1 + few * len(breeder.columns))]
        others = [breeder.columns[i] for i in rng.permutation(len(breeder.columns))]
        wanted = len(kept) + len(others) + method.pool if method.pool else room
        offspring = islice(breeder.offspring(self.survivors, rng), _TRIES * wanted)
        pool, keys = self._pool(chain(kept, others, offspring), wanted, cases)
        families = [pool.among(members) for members in _families(keys, cases.y is not None)]
        if len(families) > 1:
            fits = [
                self._charged(own.program.l1(self._penalty / method.c, self._seconds)) for own in families
            ]
            order = np.argsort([fit.objective for fit in fits], kind="stable")
            families = [families[i] for i in order[: method.subsets]]
        families = [self._with_penalty(self._screened(own, {None, *kept}, room, rng)) for own in families]
        self._penalty = min((own.penalty for own in families), default=self._penalty)
        return families

    def _pool(self, candidates: Iterator[Node], wanted: int, cases: Cases) -> tuple[FeatureSet, Floats]:
        """The first `wanted` candidates that are finite, new and not huge at the anchor; and their keys."""
        method, space = self.method, self.space
        count = min(cases.X.shape[1], max(_CHECKED_ROWS, method.rows))
        rows, X = min(method.rows, count), cases.X[:, :count]
        X = X if cases.off_surface is None else np.hstack([X, cases.off_surface])
        weight = np.ones(X.shape[1]) if cases.weight is None else cases.weight[:count]
        probe, seen = np.cos(np.arange(X.shape[1]) ** 2.0), set()
        # Where a weight may have a unit, any features may be added, as if all had one dimension.
        target_key = 0.0 if space.unit_constants else math.nan if cases.y is None else space.key(space.target)
        entries: list[tuple[Node | None, float, float, Floats]] = []
        if cases.y is not None:
            y = cases.y[:count] * weight
            scale = root_mean_square(y[:rows]) or 1.0
            entries.append((None, target_key, scale, y / scale))
        self.budget.work += _BREEDING_WORK
        for tree in candidates:
            self.budget.work += _FEATURE_WORK
            key = 0.0 if space.unit_constants else self.breeder.key(tree)
            if key is None or abs(key - target_key) > KEY_TOLERANCE:
                continue
            values = evaluate(tree, X, X.shape[1]) * weight
            scale = root_mean_square(values[:rows])
            values /= scale
            # Features that agree on the rows but not off the surface are a law, not a repeat.
            mark = round(abs(float(values @ probe)), 8), round(np.nan_to_num(key, nan=math.inf), 6)
            if math.isfinite(mark[0]) and mark not in seen and not (np.abs(values[count:][:1]) > _HUGE).any():
                seen.add(mark)
                entries.append((tree, key, scale, values))
            if len(entries) >= wanted or self._seconds <= 0:
                break
        trees, keys, scales, lines = zip(*entries, strict=True)
        table = np.array(lines)
        anchor = table[:, count] if cases.y is None else np.eye(1, len(table))[0]
        program = Program(table[:, :rows], anchor, float(method.c), float(method.lower), float(method.upper))
        validation = table[:, rows if count >= 2 * rows else 0 : count]
        bits = np.array([space.structure_bits(tree or ONE) for tree in trees])
        return FeatureSet(list(trees), np.array(scales), program, validation, bits), np.array(keys)

    def _screened(
        self, pool: FeatureSet, kept: set[Node | None], room: int, rng: np.random.Generator
    ) -> FeatureSet:
        """The kept features, then those that Eq. 5 weighs most, then the simplest."""
        if len(pool.trees) <= room:
            return pool
        first, values = [i for i, tree in enumerate(pool.trees) if tree in kept], pool.program.values
        bits = pool.bits
        # Features are much alike, and at one price the L1 norm would blend many to stand in for one. So
        # each pays for what it adds to the kept ones, much as the lasso standardises its features.
        basis = np.linalg.qr(values[[i for i in first if pool.trees[i] is not None]].T)[0]
        novelty = (values - values @ basis @ basis.T).std(axis=1) + _LEAST_NOVELTY
        penalty = self.method.screening_penalty * self._penalty / self.method.c
        solution = self._charged(
            pool.program.l1(penalty * novelty * np.sqrt(bits / bits.mean()), self._seconds)
        )
        heavy = [i for i in solution.support.tolist() if i not in first]
        heavy = heavy[: math.ceil(_SCREENED_SHARE * (room - len(first)))]
        simplest = np.argsort(bits + rng.normal(scale=_JITTER_BITS, size=len(bits))).tolist()
        return pool.among(np.array(list(dict.fromkeys([*first, *heavy, *simplest]))[:room]))

    def _with_penalty(self, features: FeatureSet) -> FeatureSet:
        penalty, (count, rows) = float(self.method.penalty), features.program.values.shape
        if self.method.follow_noise:
            least = self._charged(features.program.least_absolute(self._seconds)).objective
            if least < math.inf:
                penalty = max(penalty, _NOISE_PENALTY * least / max(rows - count + 1, _FEWEST_SPARE))
        return features._replace(penalty=penalty)


def _families(keys: Floats, has_target: bool) -> list[Ints]:
    """Groups of features that may be added. One of unknown dimension joins every group."""
    known = np.unique(keys[~np.isnan(keys)].round(6))
    groups = [np.flatnonzero(~(np.abs(keys - key) > 1e-6)) for key in known] or [np.arange(len(keys))]
    if has_target:
        groups = [own for own in groups if own[0] == 0]
    return [own for own in groups if len(own) > 1]


def _heaviest(relations: Sequence[Relation], count: int) -> list[Node]:
    """The selected features that carry most weight, that of the best validated relations counting most."""
    total = Counter[Node]()
    for rank, relation in enumerate(sorted(relations, key=lambda own: own.error), 1):
        for feature, share in zip(relation.features, relation.shares.tolist(), strict=True):
            total[feature] += share / rank
    return [feature for feature, _ in total.most_common() if feature.args][:count]
