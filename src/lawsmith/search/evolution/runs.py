"""A task that takes one of Choi's runs a few generations further."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import call, const
from lawsmith.kernels.chance import new_state
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.generations import Breeding, Hall, Population, advance, breed, express, half_of, plant
from lawsmith.kernels.program import Program, Rows
from lawsmith.kernels.tape import new_tape
from lawsmith.kernels.variation import FIELDS, KEY, SPARE, Genome, Grammar
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.objective import Custom
from lawsmith.search.explicit.problem import Problem

_SINGLE_RANGE = 1e4  # columns within this factor of 1 leave single precision room for their powers
_ROUNDING = {np.float32: 1e-6, np.float64: 1e-13}
_NICHES = 8191
_BATCH = 256  # trees whose values are held at once for a user's loss
# Work: of breeding and scoring a tree, by its nodes and its rows in single precision; of a user's loss.
_TREE_WORK, _NODE_WORK, _ROW_WORK, _NODE_ROW_WORK = 3e-7, 2e-8, 3e-10, 5e-11
_CALL_WORK, _CALL_ROW_WORK = 3e-5, 1e-8


class Plan(NamedTuple):
    grammar: Grammar
    breeding: Breeding
    population: int
    generations: int
    max_size: int


class Run(NamedTuple):
    number: int
    population: Population | None = None
    losses: Floats = np.empty(0)  # the least in each generation so far
    is_over: bool = False


def proceed(
    problem: Problem, brief: Brief, plan: Plan, run: Run, work: float, rng: np.random.Generator
) -> Harvest:
    harvester, stretch = Harvester(problem, brief), Stretch(problem, brief, plan, run, rng)
    losses = stretch.with_function(work) if isinstance(brief.objective, Custom) else stretch.compiled(work)
    harvester.harvest.work += stretch.work
    least = math.inf
    for length in np.flatnonzero(stretch.hall.losses < math.inf).tolist():
        if stretch.hall.losses[length] < least and not harvester.harvest.is_exact:
            least = stretch.hall.losses[length]
            harvester.offer(stretch.winner(length))
    losses = np.concatenate([run.losses, losses])
    is_over = len(losses) == plan.generations or losses[-1] < stretch.floor_loss
    harvester.harvest.state = Run(run.number, None if is_over else stretch.population, losses, is_over)
    return harvester.harvest


class Stretch:
    """Some generations of a run, on its own copy of the population."""

    def __init__(
        self, problem: Problem, brief: Brief, plan: Plan, run: Run, rng: np.random.Generator
    ) -> None:
        self.problem, self.brief, self.plan, self.rng = problem, brief, plan, rng
        self.first, self.work, self.nodes, self.chance = len(run.losses), 0.0, 0, new_state(rng)
        objective, room = brief.objective, plan.max_size
        sizes = np.abs([*problem.X, problem.y]).mean(axis=1)
        self.is_single = bool(np.all((sizes < _SINGLE_RANGE) & (sizes > 1 / _SINGLE_RANGE)))
        self.real = np.float32 if self.is_single else np.float64
        floor = _ROUNDING[self.real] if not isinstance(objective, Custom) else 1e-10
        # Absolute errors stand in for heavy tails.
        self.breeding = plan.breeding._replace(absolute=objective.reweights, floor=floor)
        self.floor_loss = floor * objective.unit
        self.spare = np.zeros((2, room + SPARE, FIELDS))
        self.hall = Hall(np.zeros((room + 1, room, FIELDS)), np.full(room + 1, np.inf), np.ones(room + 1))
        if run.population:
            self.population = Population(*(own.copy() for own in run.population))
        else:
            genes, lengths = (
                np.zeros((2, plan.population, room, FIELDS)),
                np.zeros((2, plan.population), np.int64),
            )
            losses, factors, fitness = np.zeros((3, plan.population))
            self.population = Population(
                genes, lengths, losses, factors, fitness, np.zeros(_NICHES, np.int64)
            )
            plant(self.population, plan.grammar, self.breeding, self.spare, self.chance)

    def compiled(self, work: float) -> Floats:
        """Evolve under squared or absolute errors. Returns each generation's least spread."""
        problem, plan, objective = self.problem, self.plan, self.brief.objective
        defined, count = problem.space.language.defined, half_of(problem.count)
        rows = Rows.of(problem.X, problem.y, objective.precision, defined, self.real)
        half = Rows.of(problem.X[:, :count], 0.0, 0.0, defined, self.real)
        width = len(half.y) * (1 if self.is_single else 2)
        tree_work, node_work = _TREE_WORK + _ROW_WORK * width, _NODE_WORK + _NODE_ROW_WORK * width
        history = np.empty(
            min(plan.generations - self.first, math.ceil(work / (tree_work * plan.population)))
        )
        done, self.nodes = advance(
            self.population,
            self.hall,
            self.first,
            history,
            plan.grammar,
            self.breeding,
            rows,
            half,
            np.arange(problem.count),
            new_tape(plan.max_size, rows),
            np.empty_like(half.y),
            self.spare,
            self.chance,
            work / (node_work + tree_work / 15),
        )
        self.work += done * plan.population * tree_work + self.nodes * node_work
        return history[:done] * objective.unit

    def with_function(self, work: float) -> Floats:
        """As `compiled`, under a user's loss, which Python computes between generations."""
        problem, plan, population, history = self.problem, self.plan, self.population, list[float]()
        while self.work < work and self.first + len(history) < plan.generations:
            side = (self.first + len(history)) % 2
            chosen = self.rng.permutation(problem.count)[: half_of(problem.count)]
            population.losses[:] = np.inf
            trees = np.flatnonzero(population.lengths[side])
            for start in range(0, len(trees), _BATCH):
                self._score(side, trees[start : start + _BATCH], chosen)
            history.append(
                breed(population, self.hall, side, plan.grammar, self.breeding, self.spare, self.chance)
            )
            self.work += plan.population * (_CALL_WORK + _CALL_ROW_WORK * len(chosen))
            if history[-1] < self.breeding.floor:
                break
        return np.array(history) * self.brief.objective.unit

    def _score(self, side: int, trees: Ints, chosen: Ints) -> None:
        problem, population, whole = self.problem, self.population, self.brief.objective
        objective = replace(
            whole, y=whole.y[chosen], weight=whole.weight[chosen] / whole.weight[chosen].mean()
        )
        rows = Rows.of(problem.X[:, chosen], defined=problem.space.language.defined)
        programs = [
            self._program(population.genes[side, tree, : population.lengths[side, tree]]) for tree in trees
        ]
        values = evaluate(programs, rows)[:, : len(chosen)]
        if (
            self.breeding.scaled
        ):  # by least squares, under the weights that the loss has near the best formula
            pulls = values * np.square(self.brief.weights[chosen])
            factors = pulls @ objective.y / (pulls * values).sum(axis=1)
            population.factors[trees] = np.where(np.isfinite(factors), factors, 1.0)
            values = values * population.factors[trees, None]
        population.losses[trees] = [objective.spread(own) for own in values]

    def winner(self, length: int) -> Program:
        """The hall's tree of this length, with its factor."""
        space, program = self.problem.space, self._program(self.hall.genes[length, :length])
        if not self.breeding.scaled:
            return program
        return space.encode(call("mul", const(self.hall.factors[length]), space.decode(program)))

    def _program(self, genome: Genome) -> Program:
        if self.plan.grammar.dormant:
            genome = self.spare[0, : express(genome, self.spare[0])]
        return genome[:, :KEY].copy()
