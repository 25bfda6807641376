"""After the search: make the front's formulas tidy, and fit them on all of the table's rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lawsmith.expressions.tree import Node, skeleton
from lawsmith.search.explicit.fitting import BRISK, FINAL, Candidate, measure, predict
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.noise import Likelihood
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import polish, thawed
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.tuning import POLISHED_NODES

_FINISHED_ROWS, _FEWEST_FORMULAS = 3_000_000, 4  # rows times formulas: a larger table gets a thinner front
_CAREFUL_ROWS = 20_000  # past so many, a brisk fit ends within a small part of the constants' errors


def settle(state: State, table: Problem, objective_for: Callable[[Problem], Objective], hurry: bool) -> Front:
    """`table` is the state's own problem, unless that was a sample of it."""
    sample = state.problem
    if not state.front.best.exactness and not hurry:
        state.read_noise()
        best = state.front.best
        for step in state.front.staircase():
            if step.parameters > 1 and (step is best or step.size < POLISHED_NODES):
                state.front.add(polish(sample, state.objective, step.tree, thorough=True)[0])
    best, objective = state.front.best, state.objective
    candidates = [*state.front.staircase(), *state.front.rivals()]
    if table is not sample:
        most = max(_FINISHED_ROWS // table.count, _FEWEST_FORMULAS)
        candidates = _thinned(state.front.staircase(), best, most)
        objective = _on_all_rows(objective, sample, table, best.tree, objective_for)
    elif isinstance(objective, Likelihood) and objective.noise.kind != "additive":
        objective = objective.noise.objective(table, state.predict(best.tree), objective.evidence)
    care = FINAL if table.count < _CAREFUL_ROWS and not hurry else BRISK
    fitted = (measure(table, objective, own.tree, care) for own in dict.fromkeys(candidates))
    front = Front(table.space.language, objective, fitted)
    if table is not sample and not hurry and not table.space.has_template and not best.exactness:
        # More rows may rule out an exact number that the sample allowed.
        freed = thawed(best.tree)
        if skeleton(freed) != skeleton(best.tree):
            front.add(measure(table, objective, freed, care))
    return front


def _thinned(steps: list[Candidate], best: Candidate, most: int) -> list[Candidate]:
    keep = set(np.linspace(0, len(steps) - 1, most - 1).round().astype(int).tolist())
    return [step for place, step in enumerate(steps) if place in keep or step is best]


def _on_all_rows(
    objective: Objective,
    sample: Problem,
    table: Problem,
    tree: Node,
    objective_for: Callable[[Problem], Objective],
) -> Objective:
    evidence = table.count * objective.evidence / sample.count
    if not isinstance(objective, Likelihood):
        return replace(objective_for(table), evidence=evidence)
    prediction = predict(table, table.space.encode(tree))
    return objective.noise.objective(table, np.where(np.isfinite(prediction), prediction, table.y), evidence)
