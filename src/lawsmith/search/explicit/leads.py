"""The pool of formulas that refinement starts from."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lawsmith.expressions.tree import Node
from lawsmith.search.explicit.harvest import Lead, Standings, Taste

_KEPT = 400
_KEEPING_TILT = 30.0
_VISIT_PLACES = (
    3  # that a lead drops, times the square of its visits; a step is random, so a second is not wasted
)
_SAME = 4e-6  # two leads whose spreads agree so well are taken for one function


class Leads:
    def __init__(self) -> None:
        self._leads: dict[int, Lead] = {}
        self._visits: dict[int, int] = {}

    def __iter__(self) -> Iterator[Lead]:
        return iter(self._leads.values())

    def standings(self) -> Standings:
        return Standings(np.array([lead.bits for lead in self]), np.array([lead.spread for lead in self]))

    def add(self, leads: Iterable[Lead], visited: Iterable[Lead] = ()) -> None:
        for lead in leads:
            if lead.bits < self._leads.setdefault(_mark(lead), lead).bits:
                self._leads[_mark(lead)] = lead
        for lead in visited:
            self._visits[_mark(lead)] = self._visits.get(_mark(lead), 0) + 1

    def rescore(self, spread_of: Callable[[Node], float]) -> None:
        self._trim()
        leads = [
            (lead._replace(spread=spread_of(lead.tree)), self._visits.get(_mark(lead), 0)) for lead in self
        ]
        leads = [(lead, visits) for lead, visits in leads if lead.spread < math.inf]
        self._leads, self._visits = {}, {_mark(lead): visits for lead, visits in leads}
        self.add(lead for lead, _ in leads)

    def take(self, tilts: Iterable[float], evidence: float = 0.0) -> list[Lead]:
        """For each tilt, the lead that then comes first, without repeats while others remain."""
        self._trim()
        leads, standings = list(self), self.standings()
        if not leads:
            return []
        visits = np.array([self._visits.get(mark, 0) for mark in self._leads])
        places, taken = (
            standings.priority(*standings, Taste(evidence=evidence), _VISIT_PLACES * visits**2),
            [],
        )
        for tilt in tilts:
            index = int(np.argmin(places + standings.bits / tilt))
            taken.append(leads[index])
            places[index] += 10
        return taken

    def _trim(self) -> None:
        if len(self._leads) > 1.25 * _KEPT:
            marks, standings = list(self._leads), self.standings()
            order = np.argsort(standings.priority(*standings, Taste(_KEEPING_TILT)), kind="stable")
            self._leads = {marks[i]: self._leads[marks[i]] for i in order[:_KEPT].tolist()}


def _mark(lead: Lead) -> int:
    return round(math.log(lead.spread) / _SAME)
