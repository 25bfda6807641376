"""Choose a few features for a view, by a beam search that adds one at a time."""

from collections.abc import Sequence

import numpy as np

from lawsmith.kernels.screen import Queries, screen
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.tuning import Beam
from lawsmith.search.explicit.views import EXACT, Angle, Sight, Term, View, view_of
from lawsmith.search.linear import solve

Choice = tuple[tuple[Term, ...], float]  # terms, and their bits


def select(
    problem: Problem,
    brief: Brief,
    lane: Lane,
    columns: Sequence[int],
    angles: Sequence[Angle],
    beam: Beam,
    sight: Sight,
) -> Harvest:
    """A task: the best few sums under each view."""
    harvester, bank = Harvester(problem, brief), lane.bank(problem)
    found: list[tuple[float, View, tuple[Term, ...]]] = []
    for view in (view_of(problem, bank, sight, angle, columns) for angle in angles):
        for error, terms in _forward(view, beam, harvester.harvest) if view.applies else ():
            found.append((error, view, terms))
            if error < EXACT * (view.target @ view.target):
                harvester.offer_all(view.formulas(terms))
                if harvester.harvest.is_exact:
                    return harvester.harvest
    found.sort(key=lambda own: own[0])
    for count in range(1, beam.depth + 1):
        for _, view, terms in [own for own in found if len(own[2]) == count][: tuning.SUMS_OFFERED]:
            harvester.offer_all(view.formulas(terms))
    return harvester.harvest


def _forward(view: View, beam: Beam, harvest: Harvest) -> list[tuple[float, tuple[Term, ...]]]:
    """The best set of terms of each size, with the sum of squares that it leaves."""
    choices: list[Choice] = [((), 0.0)]
    best, floor = [], EXACT / 2 * (view.target @ view.target)
    for depth in range(beam.depth):
        choices = grown(view, choices, beam, harvest)
        if beam.swaps and depth:
            # An early pick is often a stand-in for two true terms, and only later ones show it up.
            fewer = {
                (*own[:i], *own[i + 1 :]): bits * depth / (depth + 1)
                for own, bits in choices[:3]
                for i in range(depth + 1)
            }
            choices = grown(view, list(fewer.items()), beam, harvest) if fewer else []
        if not choices:
            break
        errors = [float(np.square(solve(view.vectors(own), view.target)[1]).sum()) for own, _ in choices[:2]]
        winner = min(
            range(len(errors)), key=lambda i: max(errors[i], floor) * 4 ** (choices[i][1] / beam.evidence)
        )
        best.append((errors[winner], choices[winner][0]))
        if errors[winner] < 2 * floor:
            break
    return best


def grown(view: View, choices: list[Choice], beam: Beam, harvest: Harvest) -> list[Choice]:
    """The best choices with one term more."""
    terms, count = list(dict.fromkeys(term for own, _ in choices for term in own)), len(choices)
    pool, line = view.vectors(terms), {term: len(view.base) + i for i, term in enumerate(terms)}
    members = np.array([[*range(len(view.base)), *map(line.get, own)] for own, _ in choices], int).reshape(
        count, -1
    )
    penalties, grown = 4 ** (np.array([[bits] for _, bits in choices]) / beam.evidence), []
    for number, (features, multiplier, key, *_) in enumerate(view.families):
        targets, multipliers = np.repeat([[view.target], [multiplier]], count, axis=1)
        queries = Queries(targets, multipliers, pool, members, np.full(count, key))
        picks = screen(
            features, queries, 3 if terms else beam.width, beam.evidence, view.problem.space.unit_bits
        )
        harvest.work += (
            tuning.BEAM_WORK + tuning.FLOP_WORK * 2 * (members.size + 2 * count) * features.values.size
        )
        scores = picks.scores * penalties
        for flat in np.argsort(scores, axis=None)[: 2 * beam.width].tolist():
            (own, bits), feature = choices[flat // scores.shape[1]], int(picks.features.flat[flat])
            if feature >= 0 and (number, feature) not in own:
                price = view.bank.features.bits[feature]
                grown.append((scores.flat[flat], tuple(sorted([*own, (number, feature)])), bits + price))
    return list({own: bits for _, own, bits in sorted(grown)}.items())[: beam.width]
