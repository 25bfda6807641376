"""The default search: small libraries on each group, then large ones, then explicit searches."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.search.explicit.relevance import relevant_columns
from lawsmith.search.implicit.fitting import Relation
from lawsmith.search.implicit.geometry import Surface
from lawsmith.search.implicit.groups import LARGEST, Group, dependent_groups, free_columns, thickness
from lawsmith.search.implicit.library import atoms
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.selection import Beam
from lawsmith.search.implicit.state import DEEP, GUIDED, QUICK, WIDE, State
from lawsmith.search.implicit.targets import Target, roughness
from lawsmith.search.implicit.tasks import Catch, Lane, collapse, eliminate, judge, select, separate, tune
from lawsmith.search.settings import Settings
from lawsmith.search.workers import Budget

Task = Callable[[Cloud], Catch]
Round = tuple[int, Sequence[Task]]  # how deep the search will have been when the tasks are done
Focus = list[tuple[Group, Relation | None]]  # columns, and the relation that nearly holds among them

_MOST_GROUPS, _DEEP_GROUPS = 12, 3
_FILLED, _THIN = 0.6, 0.2  # `thickness` above which no law is looked for, and below which none is given up
_PATCH_ROWS = 12  # to the power of the dimensions less two: the rows that it takes to trust a thickness
_PROMISING_CONTRAST, _WEAK_CONTRAST = 3.5, 2.0
_ROWS, _NOISY_ROWS = 160, 384
_SMALL, _MEDIUM, _LARGE, _POLYNOMIAL = 300, 2000, 9000, 130  # terms
_NARROW_BEAM, _WIDE_BEAM, _DEEP_BEAM = Beam(12, 6, 30), Beam(32, 7, 100), Beam(10, 5, 40)
_TUNING_BEAM, _SCANNED_COLUMNS = Beam(24, 5, 150, evidence=16), 5
_GUIDED_BEAM = Beam(10, 8, 16, evidence=64)
_DECADES = 10.0  # a column that spans this factor is also searched on a relative scale
_SWEEPS, _IMPROVEMENTS = 12, 3
_SLACK = 0.03  # a law also thins a group that lacks only its weaker columns
_SKETCH_ROWS = 10  # judged as if on so few rows, a short relation that is partly right beats a long stand-in
_ROUGHEST = 0.6
_FIRST_WORK, _TARGETS = 0.15, 6  # for each explicit search, doubling while half of them drop out


class Schedule:
    """Yields rounds of tasks, having seen in `state` what the last round found."""

    def __init__(self, state: State, budget: Budget, settings: Settings, seed: int) -> None:
        self.seed = seed
        self.state, self.cloud, self.budget, self.settings = state, state.cloud, budget, settings
        self._done, self._visits = set[object](), Counter[Group]()
        self._thickness: dict[tuple[Group, int], float] = {}
        self._targets: dict[tuple[Group, int, int], Target] = {}
        every = tuple(self.cloud.columns)
        groups = dependent_groups(self.cloud) if len(every) > 3 else []
        linked = tuple(dict.fromkeys(column for group in groups for column in group))
        self.groups = [*groups, *[linked] * (0 < len(linked) <= LARGEST + 2), every]
        budget.work += 5e-4 * len(every)

    def rounds(self) -> Iterator[Round]:
        """For the laws settled so far. A round that an earlier call has yielded is not yielded again."""
        groups = self._open_groups()
        for group in sorted(groups, key=self._visits.__getitem__):  # the others' laws are the quicker found
            self._visits[group] += 1
            for stage in (self._plainest, self._small):
                yield 0, stage(group)
                if short := [own for own in self._guides() if self.state.is_ripe(own, GUIDED)]:
                    yield GUIDED, self._guided(short, "all", _MEDIUM // 2, _GUIDED_BEAM)
        yield from self._following(QUICK, self._guides)
        yield GUIDED, []
        for sweep in range(_SWEEPS):
            if not (focus := self._focus(groups)):
                return
            yield GUIDED, [task for group, guide in focus for task in self._wide(group, guide, sweep)]
            yield from self._following(GUIDED, self._hunches)
            yield WIDE, self._banks(focus, sweep)
            for target in self._explicit(self._focus(groups), sweep):
                trees = target.advance(_FIRST_WORK * 2 ** min(sweep, 3), self.budget)
                yield WIDE, [partial(judge, trees=trees)]
                yield from self._following(WIDE, self._hunches)
            yield DEEP + sweep, []

    def rewordings(self, law: Relation) -> list[Task]:
        """For a law that has been reopened: a search for a shorter one, among the columns tied to it."""
        group = tuple(sorted(self.state.tied_columns(variables(law.tree))))
        group = group if len(group) <= LARGEST else tuple(variables(law.tree))
        return self._plainest(group) + self._small(group)

    def has_room(self) -> bool:
        """Whether some group's rows lie thinly, beyond what the settled laws explain."""
        return any(self._thick(group) < _FILLED for group in self._open_groups())

    def _laws_on(self, group: Group) -> tuple[Node, ...]:
        """Those that tie the group's columns, directly or through other columns."""
        reached = self.state.tied_columns(group)
        laws = tuple(law for law in self.state.laws if reached & set(variables(law)))
        return laws if len(free_columns(self.cloud, laws, group)) < len(group) else ()

    def _dimensions(self, group: Group, slack: float = 1e-10) -> int:
        return len(free_columns(self.cloud, self.state.laws, group, slack))

    def _thick(self, group: Group, slack: float = 1e-10) -> float:
        key = (tuple(sorted(group)), self._dimensions(group, slack))
        if key not in self._thickness:
            self._thickness[key] = thickness(self.cloud, *key) if 1 < key[1] <= LARGEST + 2 else 1.0
            self.budget.work += 2e-3
        return self._thickness[key]

    def _open_groups(self) -> list[Group]:
        """Those that may hold a law yet, the thinnest first."""
        groups: dict[frozenset[int], Group] = {}
        for group in self.groups:
            dimensions = self._dimensions(group)
            trusted = (
                self.cloud.count >= max(2.5 * _PATCH_ROWS ** (dimensions - 2), _ROWS)
                and self.cloud.levels[list(group)].min() > 12
            )
            room = len(groups) < _MOST_GROUPS or group is self.groups[-1]
            if room and dimensions > 1 and not (trusted and self._thick(group) > _FILLED):
                groups.setdefault(frozenset(group), group)
        if len(groups) < 2:
            return list(groups.values())
        return sorted(groups.values(), key=lambda group: (self._thick(group) + 0.01) * 2 ** len(group))

    def _is_first(self, key: object) -> bool:
        first = key not in self._done
        self._done.add(key)
        return first

    def _lanes(
        self,
        group: Group,
        libraries: list[tuple[str, int]],
        rows: int,
        sweep: int = 0,
        guide: Relation | None = None,
    ) -> list[Lane]:
        laws, lanes = self._laws_on(group), []
        relative = guide.relative if guide else sweep % 2 == 1
        for family, size in libraries:
            key = (frozenset(group), laws, family, size, sweep, guide and skeleton(guide.tree))
            if self._is_first(key):
                seed = (self.seed, len(self._done))
                lanes.append(Lane(group, laws, family, size, rows, seed, relative or family == "logs", guide))
        return lanes

    def _families(self, group: Group) -> list[str]:
        sizes = {
            family: len(atoms(self.cloud, group, family))
            for family in ("powers", "ratios", "sums", "waves", "growth")
        }
        return [
            "ratios",
            *["sums"] * (sizes["sums"] > sizes["powers"]),
            *["waves"] * (sizes["waves"] > sizes["powers"]),
            *["growth"] * (sizes["growth"] > sizes["ratios"]),
        ]

    def _plainest(self, group: Group) -> list[Task]:
        """Polynomials and power laws."""
        lanes = self._lanes(group, [("polynomial", _POLYNOMIAL)], 2 * _ROWS)
        tasks: list[Task] = [partial(eliminate, lane=lane) for lane in lanes]
        return tasks + self._narrow(self._lanes(group, [("logs", _SMALL)], _ROWS))

    def _small(self, group: Group) -> list[Task]:
        families = self._families(group) if len(group) <= LARGEST + 2 else ["powers"]
        lanes = self._lanes(group, [(family, _SMALL) for family in families], _ROWS)
        sums = self._lanes(group, [("growth", 0)] * ("growth" in families), 2 * _ROWS)
        sizes = np.abs(self.cloud.X[[column for column in group if self.cloud.signs[column]]])
        if (sizes.max(axis=1) > _DECADES * sizes.min(axis=1)).any():
            lanes += self._lanes(group, [("growth", _SMALL)], _ROWS, sweep=1)
            sums += self._lanes(group, [("growth", 0)], 2 * _ROWS, sweep=1)
        return [*(partial(separate, lane=lane) for lane in sums), *self._narrow(lanes)]

    def _narrow(self, lanes: list[Lane]) -> list[Task]:
        starts = [max(_NARROW_BEAM.starts, len(lane.group)) for lane in lanes]
        return [
            partial(select, lane=lane, beam=_NARROW_BEAM._replace(starts=own))
            for lane, own in zip(lanes, starts, strict=True)
        ]

    def _wide(self, group: Group, guide: Relation | None, sweep: int) -> list[Task]:
        families = [*self._families(group), "bank", "groups", *["all"] * (sweep > 0)]
        lanes = self._lanes(group, [(family, _MEDIUM) for family in families], _ROWS, sweep)
        tasks: list[Task] = [partial(select, lane=lane, beam=_WIDE_BEAM) for lane in lanes]
        lanes = self._lanes(
            group, [("polynomial", 2 * _POLYNOMIAL)], 2 * _NOISY_ROWS, sweep, guide if sweep % 2 else None
        )
        scans = self._lanes(group, [("scans", 0)] * (len(group) <= _SCANNED_COLUMNS), _NOISY_ROWS // 2, sweep)
        tasks += [partial(tune, lane=lane, beam=_TUNING_BEAM) for lane in scans]
        return tasks + [partial(eliminate, lane=lane) for lane in lanes]

    def _banks(self, focus: Focus, sweep: int) -> list[Task]:
        tasks = self._guided(self._guides(), "bank", 2 * _MEDIUM, _DEEP_BEAM)
        for group, guide in focus:
            lanes = self._lanes(group, [("bank", _LARGE)], _ROWS, sweep, guide if sweep % 2 else None)
            tasks += [partial(select, lane=lane, beam=_DEEP_BEAM) for lane in lanes]
        return tasks

    def _guides(self) -> list[Relation]:
        guides = [finding.law for finding in self.state.candidates()]
        covered = {column for guide in guides for column in variables(guide.tree)}
        leads = [own for own in self.state.leads if own.contrast > _PROMISING_CONTRAST]
        return (guides + [own for own in leads if not set(variables(own.tree)) <= covered][:1])[:_DEEP_GROUPS]

    def _around(self, guide: Relation) -> Group:
        """The guide's columns, and those that best explain what it leaves."""
        cloud, surface = self.cloud, Surface.of(guide.tree, self.cloud.space.language.defined)
        used = [column for column in surface.columns if column in cloud.columns]

        def find() -> Group:
            X = cloud.X[surface.columns]
            distances = np.nan_to_num(
                surface.offsets(X, cloud.scales(surface.columns, X, guide.relative)).distances
            )
            problem = cloud.regression(cloud.X, distances, None)
            return tuple(relevant_columns(problem, cloud.columns, distances, used, len(used) + 2))

        return cloud.memo.get(("around", guide.tree), find)

    def _hunches(self) -> list[Relation]:
        """The guides; and, once those have failed, short rough relations and the best weak leads."""
        sketches = sorted(self.state.pool.values(), key=lambda own: own.rank(_SKETCH_ROWS))[:2]
        return [
            *self._guides(),
            *sketches,
            *(own for own in self.state.leads[:2] if own.contrast > _WEAK_CONTRAST),
        ]

    def _following(self, depth: int, guides: Callable[[], list[Relation]]) -> Iterator[Round]:
        """Improve each guide, and then the improved ones."""
        for _ in range(_IMPROVEMENTS):
            found = guides()
            fresh = [own for own in found if self._is_first(("collapse", skeleton(own.tree)))]
            tasks: list[Task] = [partial(collapse, guide=own) for own in fresh if own.parameters > 2]
            if tasks := tasks + self._guided(found, "all", _MEDIUM // 2, _GUIDED_BEAM):
                yield depth, tasks

    def _guided(self, guides: list[Relation], family: str, size: int, beam: Beam) -> list[Task]:
        lanes = (self._lanes(self._around(own), [(family, size)], _NOISY_ROWS, guide=own) for own in guides)
        return [partial(select, lane=lane, beam=beam) for own in lanes for lane in own]

    def _focus(self, groups: list[Group]) -> Focus:
        """Where a longer search may pay: around the guides, and in thin groups that have none."""
        focus: Focus = [(self._around(guide), guide) for guide in self._guides()]
        for group in groups:
            covered = any(len(set(own) - set(group)) <= 1 and guide for own, guide in focus)
            if (
                len(group) <= LARGEST
                and self._thick(group, _SLACK) < _THIN
                and not covered
                and self.cloud.count > 10 * len(group)
            ):
                focus.append((group, None))
        return focus[:_DEEP_GROUPS]

    def _explicit(self, focus: Focus, sweep: int) -> Iterator[Target]:
        options = []
        for group, _ in focus:
            for rough, column, exponent in self.cloud.memo.get(
                ("rough", group), partial(roughness, self.cloud, group)
            ):
                free = free_columns(
                    self.cloud, self.state.laws, (column, *(own for own in group if own != column))
                )
                if rough < _ROUGHEST and len(free) > 1:
                    options.append((rough, (tuple(sorted(free)), column, exponent)))
        keys = list(dict.fromkeys(key for _, key in sorted(options)))[:_TARGETS]
        self._targets = {
            key: self._targets.get(key) or Target(self.cloud, *key, self.settings, self.seed) for key in keys
        }
        running = sorted(
            (own for own in self._targets.values() if not own.is_over), key=lambda own: own.length
        )
        yield from running[: max(_TARGETS - 2 * sweep, 2)]
