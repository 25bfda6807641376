"""A formula that has been fitted and priced, and how two of them compare."""

import math
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.family import Family
from lawsmith.catalogue.starts import even_settings
from lawsmith.expressions.tree import Node, constants, postorder, size, variables
from lawsmith.kernels.evaluate import evaluate
from lawsmith.model.breaks import break_bits
from lawsmith.model.data import Data
from lawsmith.model.exactness import Exactness, exactness
from lawsmith.model.fit import Care, predict, refit
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.sample import count_distinct

FEW_DIGITS = 1e-4  # a match to the table's digits, at a spread above this, may be luck
_LUCKY_ROWS = 100  # beyond so many, ever fewer digits will do
DIGIT_BITS = 10.0  # what a constant's digits cost where no residual can say

_POLE_BITS = 12.0  # a pole among the rows is seldom a law, and always a danger to predictions
_STAND_IN_BITS = 6.0  # a sliver of a wave can pass for any gentle curve, unless its phase is a bare column
_QUICK_WAVE_BITS = 2.5  # for each doubling of a wave's frequency past what as many even settings would show
_GREATEST_EXPONENT = 1e3
_ROWS_A_CYCLE = 3  # with fewer, a wave of any frequency can be made to fit


class Candidate(NamedTuple):
    tree: Node
    size: int
    bits: float
    parameters: int
    spread: float
    exactness: Exactness = Exactness.NO
    origin: str = ""  # the proposer that made it
    family: Family | None = None  # if it is from the catalogue; its tree must then stay as it is written

    @property
    def is_priced_apart(self) -> bool:
        """Whether the posterior prices it as common curves, so that its rank in the search says little."""
        return bool(self.family) or self.tree.op == "where"

    def length(self, likelihood: Likelihood) -> float:
        return likelihood.length(self.bits, self.parameters, self.spread)


def measure(
    data: Data, likelihood: Likelihood, tree: Node, care: Care | None, family: Family | None = None
) -> Candidate:
    """Fit the tree, unless `care` is None, and price it. A formula that may not be offered costs infinity."""
    space, program = data.space, data.space.encode(tree)
    if care is None:
        prediction = predict(data, program)
    else:
        program, prediction = refit(data, likelihood, program, care)
        tree = space.decode(program)
    parameters = len(constants(tree))
    spread, bits = (
        likelihood.spread(prediction, parameters),
        family.bits if family else space.prior.bits(tree),
    )
    if (
        spread == math.inf
        or _interpolates(data, tree, parameters, family)
        or (family and not space.prior.allows(tree))
    ):
        return Candidate(tree, size(tree), math.inf, parameters, spread, family=family)
    exact = exactness(data, program, prediction, spread)
    if exact < Exactness.TO_ARITHMETIC and bits < math.inf:
        bits += danger_bits(data, tree)
    bits += break_bits(data, tree) + likelihood.form_bits(tree, family)
    return Candidate(tree, size(tree), bits, parameters, spread, exact, family=family)


def remeasure(data: Data, likelihood: Likelihood, candidate: Candidate, care: Care | None) -> Candidate:
    """On other rows, or under another likelihood."""
    return measure(data, likelihood, candidate.tree, care, candidate.family)._replace(origin=candidate.origin)


def rank(candidate: Candidate, likelihood: Likelihood) -> tuple[float, float]:
    """Lower is better. Exact formulas leave only rounding, so among them only length counts."""
    few_digits = FEW_DIGITS * max(1, likelihood.effective_rows / _LUCKY_ROWS)
    if candidate.exactness and candidate.spread < few_digits and candidate.bits < math.inf:
        digit_bits = DIGIT_BITS * (1 + candidate.exactness)
        return -candidate.exactness, candidate.bits + candidate.parameters * digit_bits
    return 0, candidate.length(likelihood)


def _interpolates(data: Data, tree: Node, parameters: int, family: Family | None) -> bool:
    """Whether there are constants enough to pass through every distinct row of the columns used."""
    if parameters <= 1:
        return False
    used = data.X[variables(tree)]
    if count_distinct(used[:, : 4 * parameters]) > parameters + 1:
        return False
    distinct = count_distinct(used)
    if distinct == data.count:
        return parameters > (most_constants(distinct) if family else distinct - 2)
    # Repeated settings test the noise themselves, so fewer need be spare; and none in a two-level design.
    return parameters > distinct - any(len(np.unique(column)) > 2 for column in used)


def most_constants(rows: int) -> int:
    """In a common curve. Two rows are left to spare, but three standards make a calibration line."""
    return 2 if rows == 3 else rows - 2


def danger_bits(data: Data, tree: Node) -> float:
    """The price of what makes predictions between the rows wild: a pole, or a wave that they leave loose."""
    nodes = postorder(tree)
    fitted_powers = [node.args for node in nodes if node.op == "pow" and node.args[1].op == "const"]
    # On a negative base an exponent cannot be fitted. One that has run away fits the row where its base is 1.
    is_stuck = any(base.op == "var" and base.value not in data.space.positive for base, _ in fitted_powers)
    has_run_away = any(abs(exponent.value) > _GREATEST_EXPONENT for _, exponent in fitted_powers)
    if (is_stuck or has_run_away) and not data.space.has_template:
        return math.inf
    divisors = [node.args[1] for node in nodes if node.op == "div" and node.args[1].args]
    divisors += [Node("cos", node.args) for node in nodes if node.op == "tan"]
    phases, factors = [node.args[0] for node in nodes if node.op in ("sin", "cos", "tan")], []
    while divisors:
        node = divisors.pop()
        if node.op in ("mul", "square") or (node.op == "pow" and node.args[1].op == "num"):
            divisors += node.args
        elif node.op not in ("const", "num", "exp", "sqrt"):
            factors.append(node)
    if not factors and not phases:
        return 0.0
    values = evaluate([data.space.encode(node) for node in factors + phases], data.rows)
    divided, angles = np.split(values[:, : data.count], [len(factors)])
    has_pole = ((divided.min(axis=1) < 0) & (divided.max(axis=1) > 0)).any()
    return _POLE_BITS * has_pole + sum(_wave_bits(data, *wave) for wave in zip(phases, angles, strict=True))


def _wave_bits(data: Data, phase: Node, angles: Floats) -> float:
    """Uneven settings of one column can show a quick wave. Along several, some such wave would always fit."""
    cycles = float(np.ptp(angles)) / (2 * math.pi)
    if cycles <= 2:
        return _STAND_IN_BITS * (cycles < 1 / 4 and phase.op != "var")
    levels = np.unique(angles)
    settings = even_settings(levels) if len(variables(phase)) == 1 else len(levels)
    if cycles > settings / _ROWS_A_CYCLE and not data.space.has_template:
        return math.inf
    excess = max(_ROWS_A_CYCLE * cycles / len(levels), 1.0)
    return math.log2(1 + cycles // 2) + _QUICK_WAVE_BITS * math.log2(excess)
