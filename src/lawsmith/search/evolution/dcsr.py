"""Dimensionally constrained symbolic regression, after S. Choi (2011)."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral, Real

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.expressions.language import Language, definition
from lawsmith.kernels.generations import Breeding
from lawsmith.search.evolution.grammar import grammar_of
from lawsmith.search.evolution.runs import Plan, Run, proceed
from lawsmith.search.explicit.harvest import Harvest
from lawsmith.search.explicit.islands import Islands
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.space import Space

# Each of + − × ÷ has "between 5% and 25%" in the paper; the other operators share the rest.
_ARITHMETIC = {"add": 0.25, "sub": 0.25, "mul": 0.25, "div": 0.1}
_UNIT_SHARE = 0.02  # of leaves with a dimension are constants, where constants may have units
_SIDE_BY_SIDE = 2  # runs in a round
_TASK_WORK = 0.15
_LARGEST_POPULATION = 20_000


@dataclass(frozen=True)
class DCSR:
    """The parameters of the paper's section 2.4. docs/choi.md says what each means."""

    generations: int = 150
    population: int = 1000
    tournament: int = 20
    double_tournament: bool = True
    max_depth: int = 12
    elites: int = 2
    crossover: float = 0.7
    inner: float = 0.9
    mutation: float = 0.05
    drop: float = 0.2
    constant: float = 0.1
    probabilities: Mapping[str, float] | None = None
    parsimony: float = 0.0002
    first_depth: int = 4
    full: bool = False
    dormant: bool = False
    scaled: bool = True
    niche: float = 0.001
    runs: int | None = None
    history: Callable[[int, Floats], None] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        counts = {
            "generations": (1, None),
            "population": (2, _LARGEST_POPULATION),
            "tournament": (1, self.population),
            "elites": (0, self.population),
            "max_depth": (1, None),
            "first_depth": (1, None),
        } | ({} if self.runs is None else {"runs": (1, None)})
        for name, (least, most) in counts.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not least <= int(value) <= (most or math.inf):
                span = f"{least} or more" if most is None else f"from {least} to {most}"
                raise LawsmithError(f"DCSR's {name} must be a whole number, {span}, not {value!r}")
        shares = {
            name: getattr(self, name)
            for name in ("crossover", "inner", "mutation", "drop", "constant", "parsimony", "niche")
        }
        if not isinstance(self.probabilities, Mapping | None):
            raise LawsmithError(f"DCSR's probabilities must be like {{'+': 0.2}}, not {self.probabilities!r}")
        shares |= {f"probability of {op}": value for op, value in (self.probabilities or {}).items()}
        for name, value in shares.items():
            if not isinstance(value, Real) or not 0 <= float(value) <= 1:
                raise LawsmithError(f"DCSR's {name} must be a number from 0 to 1, not {value!r}")

    def rounds(self, schedule: Schedule) -> Iterator[Sequence[Task]]:
        """One run after another, a few side by side, until `runs` are done or the budget ends."""
        plan = self.plan(schedule.problem.space)
        schedule.islands = returned = _Returned(self.history)
        started = 0
        while True:
            going = [run for run in returned.runs if not run.is_over]
            while len(going) < _SIDE_BY_SIDE and started != self.runs:
                going, started = [*going, Run(started)], started + 1
            if not going:
                return
            returned.runs, brief = [], schedule.state.brief()
            yield [
                partial(proceed, brief=brief, plan=plan, run=run, work=_TASK_WORK, rng=rng)
                for run, rng in zip(going, schedule.rngs(len(going)), strict=True)
            ]

    def plan(self, space: Space) -> Plan:
        columns, rates = range(len(space.dimensions)), self.rates(space.language)
        grammar = grammar_of(space, columns, rates, self.constant, _UNIT_SHARE, self.max_depth, self.dormant)
        scaled = bool(self.scaled) and "mul" in space.language.usable and space.language.max_size > 2
        breeding = Breeding(
            tournament=int(self.tournament),
            double_tournament=bool(self.double_tournament),
            elites=int(self.elites),
            crossovers=round(self.population * self.crossover),
            inner=float(self.inner),
            mutation=float(self.mutation),
            drop=float(self.drop),
            parsimony=float(self.parsimony),
            niche=float(self.niche),
            first_depth=int(min(self.first_depth, self.max_depth)),
            full=bool(self.full),
            scaled=scaled,
            absolute=False,
            floor=0.0,
        )
        return Plan(
            grammar,
            breeding,
            int(self.population),
            int(self.generations),
            space.language.max_size - 2 * scaled,
        )

    def rates(self, language: Language) -> dict[str, float]:
        """Each operator's probability. Those that were given none share what is left equally."""
        own = {definition(op).name: op for op in language.defined}
        given = {op: rate for op, rate in _ARITHMETIC.items() if op in language.operators}
        if self.probabilities is not None:
            given = {}
            for name, rate in self.probabilities.items():
                (op,) = (own[name],) if name in own else Language.of([name]).operators
                if op not in language.operators:
                    raise LawsmithError(
                        f"DCSR has a probability for {name}, which is not among the operators"
                    )
                given[op] = float(rate)
        rest = [op for op in language.operators if op not in given]
        rates = given | {op: max(1 - sum(given.values()), 0) / len(rest) for op in rest}
        if not any(rates.values()):
            raise LawsmithError("DCSR's probabilities are all 0")
        return {op: rate for op, rate in rates.items() if rate}


class _Returned(Islands):
    """Takes the runs back from a round's tasks."""

    def __init__(self, history: Callable[[int, Floats], None] | None) -> None:
        self.runs: list[Run] = []
        self._history = history

    def absorb(self, harvest: Harvest) -> None:
        if isinstance(run := harvest.state, Run):
            self.runs.append(run)
            if self._history:
                self._history(run.number, run.losses)
