"""Operon (pyoperon 0.6.2). It has no notion of units.

Built from the low-level API, since the scikit-learn wrapper has no early stop and takes only
whole seconds.
"""

import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pyoperon as op

from benchmarks.adapters.peers import Candidate, Data, Found, choose, serve_peer

SYMBOLS = ("Add", "Sub", "Mul", "Div", "Sqrt", "Square", "Exp", "Log", "Sin", "Cos", "Constant", "Variable")
ROWS = 128  # searched on; the front is refitted and ranked on all
POPULATION, TOURNAMENT, MUTATION_RATE = 200, 5, 0.25
MAX_DEPTH, MAX_LENGTH = 10, 20
SEARCH_STEPS, FINAL_STEPS = 3, 30  # of Levenberg-Marquardt
PATIENCE = 40  # restart after this many generations without a 10% gain
SHRINKING_PATIENCE = 15  # an exact fit is often bloated at first: go on while it keeps shrinking
EXACT = 1e-11  # NMSE; single precision bottoms out near 1e-14
UNLIMITED = 2**60
INFIX = {op.NodeType.Add: "+", op.NodeType.Sub: "-", op.NodeType.Mul: "*", op.NodeType.Div: "/"}


class Task:
    def __init__(self, data: Data) -> None:
        rows = len(data.y)
        self.table = np.asfortranarray(np.column_stack((data.X, data.y)), dtype=np.float32)
        self.dataset = op.Dataset(self.table)
        *inputs, target = sorted(self.dataset.Variables, key=lambda variable: variable.Index)
        self.names = {variable.Hash: f"x{variable.Index}" for variable in inputs}
        self.problem = op.Problem(self.dataset)
        self.problem.TrainingRange, self.problem.TestRange = op.Range(0, rows), op.Range(rows - 1, rows)
        self.problem.Target, self.problem.InputHashes = target, list(self.names)
        self.problem.ConfigurePrimitiveSet(sum(int(getattr(op.NodeType, symbol)) for symbol in SYMBOLS))
        self.dispatch = op.DispatchTable()

    def text(self, tree: Any) -> str:
        stack: list[str] = []
        for node in tree.Nodes:
            if node.IsConstant:
                stack.append(f"({node.Value!r})")
                continue
            args = [stack.pop() for _ in range(node.Arity)]
            if node.IsVariable:
                text = self.names[node.HashValue]
            elif node.Type in INFIX:
                text = f"({INFIX[node.Type].join(args)})"
            elif node.Type == op.NodeType.Square:
                text = f"({args[0]}**2)"
            else:
                text = f"{node.Name}({args[0]})"
            stack.append(text if node.Value == 1 else f"({node.Value!r}*{text})")
        return stack[0]


class Progress:
    """Decides after each generation whether a run has stalled or would overrun."""

    def __init__(self, deadline: float) -> None:
        self._deadline, self._last = deadline, time.perf_counter()
        self._error = self._shortest = np.inf
        self._idle = 0

    @property
    def is_exact(self) -> bool:
        return self._shortest < np.inf

    def is_over(self, front: list[tuple[float, float]]) -> bool:
        least = min((error for error, _ in front), default=np.inf)
        length = min((length for error, length in front if error < EXACT), default=np.inf)
        self._idle += 1
        if length < self._shortest or (not self.is_exact and least < 0.9 * self._error):
            self._error, self._shortest, self._idle = least, length, 0
        before, self._last = self._last, time.perf_counter()
        patience = SHRINKING_PATIENCE if self.is_exact else PATIENCE
        return 2 * self._last - before > self._deadline or self._idle >= patience


def _mutations(primitives: Any, inputs: list[int], creator: Any, coefficients: Any) -> list[Any]:
    one, many, discrete = (
        op.NormalOnePointMutation(),
        op.NormalMultiPointMutation(),
        op.DiscretePointMutation(),
    )
    one.ParameterizeDistribution(0, 1)
    many.ParameterizeDistribution(0, 1)
    for constant in op.Math.Constants:
        discrete.Add(constant, 1.0)
    return [
        one,
        many,
        discrete,
        op.ChangeVariableMutation(inputs),
        op.ChangeFunctionMutation(primitives),
        op.InsertSubtreeMutation(creator, coefficients, MAX_DEPTH, MAX_LENGTH),
        op.ReplaceSubtreeMutation(creator, coefficients, MAX_DEPTH, MAX_LENGTH),
        op.RemoveSubtreeMutation(primitives),
    ]


def _evolve(task: Task, progress: Progress, seed: int) -> list[Any]:
    """The front of one NSGA-II run. The C++ side holds raw pointers, so every part stays in a local."""
    problem, primitives, inputs = task.problem, task.problem.PrimitiveSet, list(task.names)
    creator = op.BalancedTreeCreator(primitives, inputs, 0.0)
    coefficients = op.NormalCoefficientInitializer()
    coefficients.ParameterizeDistribution(0, 1)
    trees = op.UniformLengthTreeInitializer(creator)
    trees.ParameterizeDistribution(2, 10)
    trees.MinDepth, trees.MaxDepth = 1, 1000

    objectives = [op.Evaluator(problem, task.dispatch, op.NMSE(), True), op.LengthEvaluator(problem)]
    evaluator = op.MultiEvaluator(problem)
    for objective in objectives:
        evaluator.Add(objective)
    evaluator.Budget = UNLIMITED
    mutations, mutation = _mutations(primitives, inputs, creator, coefficients), op.MultiMutation()
    for kind in mutations:
        mutation.Add(kind, 1.0)
    crossover, comparison = op.SubtreeCrossover(0.9, MAX_DEPTH, MAX_LENGTH), op.CrowdedComparison()
    selector = op.TournamentSelector(comparison)
    selector.TournamentSize = TOURNAMENT
    solver = op.LMOptimizer(task.dispatch, problem, SEARCH_STEPS, 0)
    local = op.CoefficientOptimizer(solver)
    generator = op.BasicOffspringGenerator(evaluator, crossover, mutation, selector, selector, local)
    reinserter, sorter = op.KeepBestReinserter(comparison), op.RankSorter()
    config = op.GeneticAlgorithmConfig(
        generations=10**9,
        max_evaluations=UNLIMITED,
        local_iterations=SEARCH_STEPS,
        population_size=POPULATION,
        pool_size=POPULATION,
        p_crossover=1.0,
        p_mutation=MUTATION_RATE,
        p_local=1.0,
        p_lamarck=1.0,
        epsilon=1e-12,
        seed=seed,
        max_time=10**6,
    )
    algorithm = op.NSGA2Algorithm(config, problem, trees, coefficients, generator, reinserter, sorter)

    def each_generation() -> None:
        if progress.is_over([(member.GetFitness(0), member.GetFitness(1)) for member in algorithm.BestFront]):
            evaluator.Budget = 0

    algorithm.Run(op.RandomGenerator(np.uint64(seed)), each_generation, 1, False)
    worst_first = sorted(algorithm.BestFront, key=lambda member: -member.GetFitness(0))
    by_length = {member.GetFitness(1): op.Tree(member.Genotype.Nodes).UpdateNodes() for member in worst_first}
    return list(by_length.values())


def _scalings(tree: Any, task: Task, y: np.ndarray) -> Iterator[list[Any]]:
    """Operon's models are a*f(x) + b. Offer a*f(x) too, so that a stray b costs it no recovery."""
    with np.errstate(all="ignore"):
        f = np.array(op.Evaluate(task.dispatch, tree, task.dataset, task.problem.TrainingRange), float)
        slope = np.mean((f - f.mean()) * y) / f.var() if f.var() > 0 else 0.0
        offset, factor = y.mean() - slope * f.mean(), f @ y / (f @ f)
    if np.isfinite([slope, offset, factor]).all():
        node = op.Node
        yield [node.Constant(float(factor)), node.Mul()]
        yield [node.Constant(float(slope)), node.Mul(), node.Constant(float(offset)), node.Add()]


def fit(data: Data, seconds: float, seed: int) -> Found:
    deadline = time.perf_counter() + 0.98 * seconds
    search, full = Task(data.sample(ROWS, seed)), Task(data)
    solver = op.LMOptimizer(full.dispatch, full.problem, FINAL_STEPS, 0)
    refit, rng = op.CoefficientOptimizer(solver), op.RandomGenerator(np.uint64(seed))
    found = []
    for run in count():
        progress = Progress(deadline)
        for tree in _evolve(search, progress, seed * 1000 + run):
            for tail in _scalings(tree, full, data.y):
                scaled = op.Tree(tree.Nodes + tail).UpdateNodes()
                size = tree.Length + tree.CoefficientsCount + len(tail)
                for formula in (full.text(scaled), full.text(refit(rng, scaled)[0])):
                    if "nan" not in formula and "inf" not in formula:
                        found.append(Candidate(size, data.nmse(formula), formula))
        if progress.is_exact or time.perf_counter() > deadline - 0.03 * seconds:
            break
    return choose(found, len(data.y), EXACT)


if __name__ == "__main__":
    serve_peer(fit)
