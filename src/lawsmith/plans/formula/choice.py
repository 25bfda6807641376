"""Which of the search's formulas are weighed against each other, for the final choice."""

from collections.abc import Iterator, Mapping

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, size
from lawsmith.model.candidate import Candidate
from lawsmith.model.evidence import misfit_kernels
from lawsmith.model.hypothesis import rounding_floor
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.population import Parsimony
from lawsmith.model.posterior import Posterior
from lawsmith.plans.formula.stopping import is_solved

_FROM_FRONT, _FROM_POPULATION = 50, 20  # the shortest descriptions; and of the population, as many by rank
_TRIALS = 80  # alternatives
_CONTENDING_BITS = 25.0
_LONG_TABLE = 1000  # rows, at which all three are halved: the data then leave fewer rivals


def is_beyond_doubt(archive: FormulaArchive) -> bool:
    """Whether the best formula is exact, and far shorter than the digits that it explains."""
    best, data = archive.front.best, archive.data
    if not best.exactness or not np.ptp(data.y):
        return bool(best.exactness)
    # Rounded readings at even settings often lie on a curve of their own, beside the law that was rounded.
    if any(0 < each.exactness < best.exactness and each.bits < best.bits for each in archive.front):
        return False
    spread = max(best.spread, rounding_floor(data, archive.likelihood.precision))
    # On many rows, rounding has a pattern of its own that a further term could fit, though it is no law.
    is_ample = data.count >= _LONG_TABLE and best.parameters <= 1 and archive.front.rank(best)[0] < 0
    is_sure = is_ample or is_solved(best, data.count)
    return is_sure and archive.likelihood.length(best.bits, best.parameters, spread) < 0


def posterior_of(
    archive: FormulaArchive, thorough: bool, guesses: Mapping[Candidate, Node] | None = None
) -> Posterior:
    """Over the front alone or, if `thorough`, also the population and the best forms' alternatives."""
    data, front = archive.data, archive.front
    # Many rows would have shown a misfit, and no change of prior can then save a formula that is far behind.
    is_plain = archive.leaves_plain_noise
    limit = front.best.length(archive.likelihood) + _CONTENDING_BITS if is_plain else np.inf
    # With errors in the inputs, a formula's slopes set its noise. Beside a misfit they could be any.
    # A correlation in Re or Pr is empirical: what a form leaves unexplained is a fault, and no slight misfit.
    is_plain |= data.space.groups.has_names
    kernels = [] if is_plain or data.x_sigma is not None else misfit_kernels(data.X, _fixed_weights(archive))
    posterior = Posterior(
        data, archive.likelihood, kernels, archive.pattern.is_hidden and not front.best.exactness
    )
    if archive.posterior:
        posterior.reuse(archive.posterior)
    archive.posterior, share = posterior, 1 / (1 + min(data.count / _LONG_TABLE, 2))
    candidates = [*front.pareto_optimal(), *(each for each in front if each.is_priced_apart)]
    if thorough:
        candidates += sorted(front, key=front.rank)[: round(share * _FROM_FRONT)]
        candidates += _promising(archive, round(share * _FROM_POPULATION))
    posterior.add(each for each in candidates if each.length(archive.likelihood) <= limit)
    posterior.add_guesses(guesses or {})
    if thorough and not data.space.has_template:
        posterior.explore(round(share * _TRIALS))
    return posterior


def _fixed_weights(archive: FormulaArchive) -> Floats:
    """Those that do not follow the formula."""
    data, likelihood = archive.data, archive.likelihood
    return (
        np.sqrt(data.weight)
        if isinstance(likelihood, Gaussian) and data.sigma is None
        else likelihood.precision
    )


def _promising(archive: FormulaArchive, count: int) -> Iterator[Candidate]:
    standings, members = archive.population.standings(), list(archive.population)
    lengths = [archive.likelihood.length(each.bits, each.parameters, each.spread) for each in members]
    ranks = standings.priority(*standings, Parsimony(bits_a_rank=8.0))
    for place in [*np.argsort(lengths)[:count], *np.argsort(ranks)[:count]]:
        tree, bits, parameters, spread = members[place]
        yield Candidate(tree, size(tree), bits, parameters, spread, origin="local")
