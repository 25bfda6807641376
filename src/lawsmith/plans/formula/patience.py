"""When more search is unlikely to change the answer to a noisy table.

Once the leading formula leaves nothing that another could explain, only a shorter one can displace it. The
forms shorter than it double in number with every few bits of its length, and so does the work that it takes
to have seen them. On a small table, or where that would take long on rounded readings, the posterior's odds
of a form not yet found set the work instead. The search stops when it has done that much, and half as much
again as the leader took.
"""

import math

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.engine.budget import Budget
from lawsmith.expressions.tree import skeleton, variables
from lawsmith.model.candidate import Candidate
from lawsmith.plans.formula.choice import posterior_of

_WORK, _AT_BITS, _DOUBLING_BITS = 0.08, 28.0, 5.0  # the work for a leader of so many bits; see above
_MOST_WORK = 4.0  # and as much again for each fitted constant, the mark of a look-alike
_FIRST_PASS_WORK = 0.1  # what is found so soon has been found among all the short forms at once
_DIGIT_BITS = 8.0  # for each fitted constant: a law's exact numbers are often what a look-alike fits
_LOUD = 0.05  # of the spread with no law: past this, noise starts to hide terms from the pattern tests
_SMALL_TABLE = 200  # rows, on which those tests see little
_EVEN_ODDS_WORK = 6.0  # there, where a form not found is as likely as the leader; it goes as the odds' root
_LOUD_DOUBT = 1.5  # that root is at least so many times the share of the spread that is unexplained
_OPENING_WORK, _BLIND_WORK = 0.55, 1.0  # the least there; and the least if nothing has been found
_MOST_SMALL_WORK = 4.5  # and the most
_CLEAN_NOISE = 1e-9  # a spread so small, without being exact, is an exact law with outliers
_GAIN_BITS = 3.0  # a smaller gain does not renew the search's patience
_WEIGHING_WORK, _WEIGHING_GROWTH = 0.03, 1.3  # of the posterior; and in the work done, between two weighings


class Patience:
    def __init__(self, archive: FormulaArchive, budget: Budget) -> None:
        self._archive, self._budget, self._start = archive, budget, budget.work
        self._best: Candidate | None = None  # the front's, at the last review
        self._leader: Candidate | None = None
        self._gained_at, self._weighed_at, self._enough = 0.0, 0.0, math.inf  # in work
        self._unfound_odds = 0.05  # against the leader, when the posterior was last weighed

    @property
    def reason(self) -> str | None:
        """Why the search may stop, if it may."""
        archive = self._archive
        if self._work <= self._enough or archive.front.best is not self._best:
            return None
        return "exact" if archive.front.best.exactness else "converged" if archive.pattern.found else "noise"

    def review(self) -> None:
        """Review the archive, and work out how long to go on for."""
        archive, budget = self._archive, self._budget
        # Before the review, which may change the likelihood that ranks the formulas.
        exactness, length = archive.front.rank(self._best) if self._best else (math.inf, math.inf)
        has_gained = archive.front.rank(archive.front.best) < (exactness, length - _GAIN_BITS)
        version = archive.version
        budget.work += archive.review()
        self._best = best = archive.front.best
        if self._is_measured and not best.exactness:
            # Only the posterior can say that there has been enough, and of forms sought under this noise.
            is_stale = archive.version != version
            if is_stale or not self._weighed_at:
                self._enough = math.inf
            due = max(_WEIGHING_GROWTH * self._weighed_at, archive.breadth * _OPENING_WORK)
            if is_stale or self._work < due:
                return
            before, self._leader = self._leader, self._most_probable() or best
            has_gained = before is None or skeleton(before.tree) != skeleton(self._leader.tree)
            self._weighed_at = self._work
        elif best.exactness or (best.spread < _CLEAN_NOISE and archive.is_noisy) or not archive.pattern.found:
            self._leader = best
        else:
            self._leader = None
        if has_gained:
            self._gained_at = self._work
        needed = self._work_to_rule_out(self._leader) if self._leader else math.inf
        self._enough = max(needed, 1.5 * self._gained_at - _FIRST_PASS_WORK)
        if self._leader and archive.data.count <= _SMALL_TABLE and not archive.may_be_exact:
            self._enough = min(self._enough, archive.breadth * _MOST_SMALL_WORK)  # later gains are imitations

    @property
    def _work(self) -> float:
        """Of this search alone, which may be one of several under a budget."""
        return self._budget.work - self._start

    @property
    def _is_measured(self) -> bool:
        """Whether these are real readings, whose law may well leave a slight pattern.

        Longer formulas then go on gaining on the front, by imitating it, but not in the posterior.
        """
        archive, data = self._archive, self._archive.data
        if data.count <= _SMALL_TABLE:
            return archive.is_noisy or bool(data.rounding)
        if archive.may_be_exact or data.is_computed:
            return False
        return archive.pattern.found or self._work_by_length(archive.front.best) > _OPENING_WORK

    def _most_probable(self) -> Candidate | None:
        self._budget.work += _WEIGHING_WORK * max(self._archive.data.count / _SMALL_TABLE, 1) ** 0.5
        posterior = posterior_of(self._archive, thorough=False)
        if not (forms := posterior.forms()):
            return None
        # As if no other form fitted as well: more search cannot tell apart those that do.
        self._unfound_odds = 2 ** posterior.standing(forms[0].hypothesis).unfound_bits
        return forms[0].candidate

    def _work_to_rule_out(self, leader: Candidate) -> float:
        if self._archive.data.count > _SMALL_TABLE and not self._is_measured:
            return self._work_by_length(leader)
        # In several columns, a law that has been missed altogether looks like loud noise.
        loudness = _LOUD_DOUBT * self._archive.unexplained * (self._archive.data.varying_count > 1)
        doubt = max(math.sqrt(self._unfound_odds), loudness)
        work = self._archive.breadth * max(_EVEN_ODDS_WORK * doubt, _OPENING_WORK)
        return work if variables(leader.tree) else max(work, _BLIND_WORK)

    def _work_by_length(self, leader: Candidate) -> float:
        bits = leader.bits + _DIGIT_BITS * leader.parameters
        work = _WORK * 2 ** (min(bits - _AT_BITS, 100) / _DOUBLING_BITS)
        loudness = min(self._archive.unexplained / _LOUD, 4)
        return min(max(work, _WORK) * (1 + loudness**2), _MOST_WORK * (1 + leader.parameters))
