"""A task that takes one of Choi's runs a few generations further."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import call, const
from lawsmith.kernels.chance import new_state
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.generations import Breeding, Hall, Population, advance, breed, half_of, plant
from lawsmith.kernels.genome import FIELDS, KEY, Genome, express
from lawsmith.kernels.growth import SPARE, Grammar
from lawsmith.kernels.program import Program, Rows
from lawsmith.kernels.tape import new_tape
from lawsmith.search.evolution import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.objective import Custom
from lawsmith.search.explicit.problem import Problem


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
    """A task: one generation, and as many more as the work pays for."""
    harvester, stretch = Harvester(problem, brief), Stretch(problem, brief, plan, run, rng)
    evolve = stretch.with_function if isinstance(brief.objective, Custom) else stretch.compiled
    losses = np.concatenate([run.losses, evolve(work)])
    harvester.harvest.work += stretch.work
    for program in stretch.winners():
        if not harvester.harvest.is_exact:
            harvester.offer(program)
    is_over = len(losses) == plan.generations or losses[-1] < stretch.breeding.floor * brief.objective.unit
    harvester.harvest.state = Run(run.number, None if is_over else stretch.population, losses, is_over)
    return harvester.harvest


class Stretch:
    """Some generations of a run, on its own copy of the population."""

    def __init__(
        self, problem: Problem, brief: Brief, plan: Plan, run: Run, rng: np.random.Generator
    ) -> None:
        self.problem, self.brief, self.plan, self.rng = problem, brief, plan, rng
        self.chance = new_state(rng)
        self.first = len(run.losses)  # the generation that it starts at
        self.work, self.nodes = 0.0, 0  # spent, and evaluated
        sizes = np.abs([*problem.X, problem.y]).mean(axis=1)
        self.is_single = bool(np.all((sizes < tuning.SINGLE_RANGE) & (sizes > 1 / tuning.SINGLE_RANGE)))
        floor = tuning.SINGLE_ROUNDING if self.is_single else tuning.DOUBLE_ROUNDING
        if isinstance(brief.objective, Custom):
            floor = tuning.CUSTOM_ROUNDING
        # Absolute errors stand in for heavy tails.
        self.breeding = plan.breeding._replace(absolute=brief.objective.reweights, floor=floor)
        room = plan.max_size
        self.spare = np.zeros((2, room + SPARE, FIELDS))
        self.hall = Hall(np.zeros((room + 1, room, FIELDS)), np.full(room + 1, np.inf), np.ones(room + 1))
        self.population = Population(*map(np.copy, run.population)) if run.population else self._planted()

    def compiled(self, work: float) -> Floats:
        """Evolve under squared or absolute errors. Returns each generation's least spread."""
        problem, plan, objective = self.problem, self.plan, self.brief.objective
        defined, real = problem.space.language.defined, np.float32 if self.is_single else np.float64
        rows = Rows.of(problem.X, problem.y, objective.precision, defined, real)
        half = Rows.of(problem.X[:, : half_of(problem.count)], 0.0, 0.0, defined, real)
        width = len(half.y) * (1 if self.is_single else 2)
        tree_work = tuning.TREE_WORK + tuning.TREE_ROW_WORK * width + self._tournament_work
        node_work = tuning.NODE_WORK + tuning.NODE_ROW_WORK * width
        affordable = max(math.ceil(work / (tree_work * plan.population)), 1)
        history = np.empty(min(plan.generations - self.first, affordable))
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
            work / (node_work + tree_work / tuning.USUAL_NODES),
        )
        self.work += done * plan.population * tree_work + self.nodes * node_work
        return history[:done] * objective.unit

    def with_function(self, work: float) -> Floats:
        """As `compiled`, under a user's loss, which Python computes between generations."""
        problem, plan, population = self.problem, self.plan, self.population
        count, history = half_of(problem.count), list[float]()
        tree_work = tuning.CALL_WORK + tuning.CALL_ROW_WORK * count + self._tournament_work
        for generation in range(self.first, plan.generations):
            side, chosen = generation % 2, self.rng.permutation(problem.count)[:count]
            population.losses[:] = np.inf
            trees = np.flatnonzero(population.lengths[side])
            for start in range(0, len(trees), tuning.BATCH):
                self._score(side, trees[start : start + tuning.BATCH], chosen)
            least = breed(population, self.hall, side, plan.grammar, self.breeding, self.spare, self.chance)
            history.append(least)
            self.work += plan.population * tree_work
            if least < self.breeding.floor or self.work >= work:
                break
        return np.array(history) * self.brief.objective.unit

    def winners(self) -> Iterator[Program]:
        """The hall's trees that beat all shorter ones, with their factors."""
        space, least = self.problem.space, math.inf
        for length, (genes, loss, factor) in enumerate(zip(*self.hall, strict=True)):
            if loss < least:
                least, program = loss, self._program(genes[:length])
                if self.breeding.scaled:
                    program = space.encode(call("mul", const(factor), space.decode(program)))
                yield program

    @property
    def _tournament_work(self) -> float:
        return tuning.RIVAL_WORK * self.breeding.tournament

    def _planted(self) -> Population:
        trees = self.plan.population
        population = Population(
            genes=np.zeros((2, trees, self.plan.max_size, FIELDS)),
            lengths=np.zeros((2, trees), np.int64),
            losses=np.zeros(trees),
            factors=np.zeros(trees),
            fitness=np.zeros(trees),
            niches=np.zeros(tuning.NICHES, np.int64),
        )
        plant(population, self.plan.grammar, self.breeding, self.spare, self.chance)
        return population

    def _score(self, side: int, trees: Ints, chosen: Ints) -> None:
        """Set these trees' factors and losses, on the chosen rows."""
        problem, population, whole = self.problem, self.population, self.brief.objective
        weight = whole.weight[chosen]
        objective = replace(whole, y=whole.y[chosen], weight=weight / weight.mean())
        genes, lengths = population.genes[side], population.lengths[side]
        programs = [self._program(genes[tree, : lengths[tree]]) for tree in trees]
        rows = Rows.of(problem.X[:, chosen], defined=problem.space.language.defined)
        values = evaluate(programs, rows)[:, : len(chosen)]
        if self.breeding.scaled:
            # By least squares, under the weights that the loss has near the best formula.
            pulls = values * np.square(self.brief.weights[chosen])
            factors = pulls @ objective.y / (pulls * values).sum(axis=1)
            population.factors[trees] = np.where(np.isfinite(factors), factors, 1.0)
            values = values * population.factors[trees, None]
        population.losses[trees] = [objective.spread(own) for own in values]

    def _program(self, genome: Genome) -> Program:
        if self.plan.grammar.dormant:
            genome = self.spare[0, : express(genome, self.spare[0])]
        return genome[:, :KEY].copy()
