"""The context of a search for implicit laws: which columns may hold one, and which relations nearly hold."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from lawsmith.archives.laws import LawArchive
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Result, Task
from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.features.laws.groups import LARGEST_GROUP, dependent_groups, thickness
from lawsmith.features.laws.stencil import Region
from lawsmith.features.relevance import relevant_columns
from lawsmith.model.data import Data
from lawsmith.model.laws.cloud import Columns
from lawsmith.model.laws.fitting import Fitting
from lawsmith.model.laws.judge import STEP_WORK
from lawsmith.model.laws.manifold import free_columns
from lawsmith.model.laws.null import CLEAR_CONTRAST
from lawsmith.model.laws.relation import Relation

_MOST_GROUPS = 12  # each costs about a tenth of a second
_MOST_STARTS = 3  # relations that are refined, and groups that get a long search, at one time
_PROMISING_CONTRAST = 3.5  # of a relation that does not hold, to be refined before all else has failed
_NEW_COLUMNS = 2  # that one refinement may add
_FILLED, _THIN = 0.6, 0.2  # thickness above which no law is looked for, and below which none is given up
_ROWS_A_DIMENSION, _MOST_DIMENSIONS = 80, 4  # to trust that rows fill their space
_ROWS_A_COLUMN = 10  # with fewer, a long search with no start would find only lucky relations


class Solution(NamedTuple):
    """How far a search for a formula has come."""

    formulas: tuple[Node, ...] = ()  # its Pareto front up to the best one, from which a later search goes on
    curves: tuple[tuple[Node, float], ...] = ()  # on few rows, the catalogue's best, with their priors
    length: float = 0.0  # of the best formula, against none: the lower, the more promising
    is_over: bool = False
    failures: tuple[tuple[str, str], ...] = ()  # steps, and their errors


# Given data, formulas to start from and the search's settings: a solution, and the work that it took.
Solver = Callable[[Data, Sequence[Node], Settings], tuple[Solution, float]]


class LawContext:
    """The plan sets `cycle`, `group` and `price_limit` as it goes."""

    def __init__(self, archive: LawArchive, settings: Settings, solve: Solver) -> None:
        self.archive, self.cloud, self.budget = archive, archive.cloud, archive.budget
        self.settings, self.solve = settings, solve
        self.cycle = 0  # of long searches for the next law; 0 before the first
        self.group: Columns = ()  # whose turn it is for the short searches
        self.price_limit = math.inf  # a noisy law that is dearer awaits a longer search for a shorter one
        self.refined = set[Node]()  # skeletons
        self.solutions: dict[Hashable, Solution] = {}  # of the searches for a formula
        self._done, self._seeds = set[Hashable](), 0
        self._thicknesses: dict[tuple[Columns, int], float] = {}

    def task(
        self, run: Callable[..., Result], region: Region, turn: Hashable = 0, **arguments: Any
    ) -> list[Task]:
        """`run(cloud, region, **arguments)`; or nothing, if that has been done before in this `turn`."""
        start = region.start and skeleton(region.start.tree)
        key = run, frozenset(region.columns), region.laws, region.relative, start, turn, *arguments.values()
        if key in self._done:
            return []

        def remember(_: None) -> None:
            self._done.add(key)
            self.refined.update([start] if start else [])

        return [Task(partial(run, region=region._replace(seed=self.seed()), **arguments), remember)]

    def seed(self) -> tuple[int, int]:
        self._seeds += 1
        return self.settings.seed, self._seeds

    def region(self, columns: Columns, relative: bool = False, start: Relation | None = None) -> Region:
        """With the laws that tie these columns, directly or through others."""
        reached = self.archive.tied_columns(columns)
        laws = tuple(law for law in self.archive.laws if reached & set(variables(law)))
        are_tied = len(free_columns(self.cloud, laws, columns)) < len(columns)
        return Region(columns, laws if are_tied else (), relative, start)

    def open_groups(self) -> list[Columns]:
        """Those that may hold a law yet; small and thin ones first."""
        groups = [*islice(filter(self._is_open, self._groups), _MOST_GROUPS)]
        if (every := tuple(self.cloud.columns)) not in map(_sorted, groups) and self._is_open(every):
            groups.append(every)
        if len(groups) > 1:
            groups.sort(key=lambda group: math.log2(self._thickness(group) + 0.01) + len(group))
        return groups

    def has_room(self) -> bool:
        """Whether some group's rows lie thinly, beyond what the accepted laws explain."""
        return any(self._thickness(group) < _FILLED for group in self.open_groups())

    def starts(self) -> list[Relation]:
        """The candidates for laws, and the best near miss in other columns."""
        starts = [finding.law for finding in self.archive.candidates()]
        covered = {column for start in starts for column in variables(start.tree)}
        others = [
            other
            for other in self.archive.near_misses
            if other.contrast > _PROMISING_CONTRAST and not set(variables(other.tree)) <= covered
        ]
        return (starts + others[:1])[:_MOST_STARTS]

    def around(self, start: Relation) -> Columns:
        """Its columns, and those that best explain what it leaves."""
        cloud, used = self.cloud, self._varying(start)
        if len(cloud.columns) <= (most := len(used) + _NEW_COLUMNS):
            return tuple(cloud.columns)

        def find() -> Columns:
            fitting = Fitting.of(cloud, start.tree, start.relative)
            distances = np.nan_to_num(fitting.offsets.distances)[fitting.projection.repeats]
            problem = cloud.regression(cloud.X, distances, None)
            return tuple(relevant_columns(problem, cloud.columns, distances, used, most))

        return cloud.memo.get(("around", start.tree), find)

    def promising(self) -> list[tuple[Columns, bool]]:
        """Groups that are worth a long search; and whether a relation among them is already close.

        A close one probably has its law's columns, and one more only dilutes the libraries. So odd cycles
        keep to those.
        """
        groups = []
        for start in self.starts():
            is_close = start.contrast > CLEAR_CONTRAST
            groups.append(
                (tuple(self._varying(start)) if is_close and self.cycle % 2 else self.around(start), is_close)
            )
        thin = [
            (group, False)
            for group in self.open_groups()
            if len(group) <= min(LARGEST_GROUP, self.cloud.count / _ROWS_A_COLUMN)
            # A quick oscillation looks thicker, and two columns are cheap to search.
            and self._thickness(group) < _THIN * (1 + (len(group) == 2))
            and all(len(set(other) - set(group)) > 1 for other, _ in groups)
        ]
        return (groups + thin)[:_MOST_STARTS]

    @cached_property
    def _groups(self) -> list[Columns]:
        """Three columns are simply searched together."""
        self.budget.work += STEP_WORK / 4 * len(self.cloud.columns)
        groups = dependent_groups(self.cloud) if len(self.cloud.columns) > 3 else []
        return list({_sorted(group): group for group in groups}.values())

    def _varying(self, relation: Relation) -> list[int]:
        return [column for column in variables(relation.tree) if self.cloud.levels[column] > 1]

    def _is_open(self, group: Columns) -> bool:
        """A group is closed once the laws leave it one dimension, or its rows are seen to fill them all."""
        cloud, dimensions = self.cloud, len(free_columns(self.cloud, self.archive.laws, group))
        can_tell = dimensions <= min(_MOST_DIMENSIONS, cloud.count / _ROWS_A_DIMENSION)
        is_smooth = not cloud.are_settings[list(group)].any()
        return dimensions > 1 and not (can_tell and is_smooth and self._thickness(group) > _FILLED)

    def _thickness(self, group: Columns) -> float:
        dimensions = len(free_columns(self.cloud, self.archive.laws, group))
        if not 1 < dimensions <= LARGEST_GROUP:
            return 1.0
        if (key := (_sorted(group), dimensions)) not in self._thicknesses:
            self._thicknesses[key] = thickness(self.cloud, *key)
            self.budget.work += STEP_WORK
        return self._thicknesses[key]


def _sorted(columns: Iterable[int]) -> Columns:
    return tuple(sorted(columns))
