"""The pool of formulas that refinement starts from."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lawsmith.expressions.tree import Node
from lawsmith.search.explicit.harvest import Lead

_BAND_BITS = 5.0
_KEPT = 12  # in each band of length, so that short leads outlive long, close fits
_VISIT_BITS = 5.0  # what a lead loses each time that it is taken
_SAME = 1e-6  # two leads whose spreads agree so well are one function


class Leads:
    def __init__(self) -> None:
        self._bands: dict[int, list[Lead]] = {}
        self._visits: dict[int, int] = {}  # by function, whichever way it is written

    def __iter__(self) -> Iterator[Lead]:
        return (lead for band in self._bands.values() for lead in band)

    def add(self, leads: Iterable[Lead]) -> None:
        for lead in leads:
            band = self._bands.setdefault(int(lead.bits / _BAND_BITS), [])
            if all(_mark(other) != _mark(lead) for other in band):
                band.append(lead)
                if len(band) > _KEPT:
                    band.remove(max(band, key=lambda own: (self._visits.get(_mark(own), 0) > 3, own.spread)))

    def rescore(self, spread_of: Callable[[Node], float]) -> None:
        leads = [
            (lead._replace(spread=spread_of(lead.tree)), self._visits.get(_mark(lead), 0)) for lead in self
        ]
        leads = [(lead, visits) for lead, visits in leads if lead.spread < math.inf]
        self._bands, self._visits = {}, {_mark(lead): visits for lead, visits in leads}
        self.add(lead for lead, _ in leads)

    def take(self, evidences: Iterable[float]) -> list[Lead]:
        """For each weight of evidence, the lead that then has the least description length."""
        leads = list(self)
        if not leads:
            return []
        marks = np.array([_mark(lead) for lead in leads])
        bits = np.array([lead.bits + _VISIT_BITS * self._visits.get(_mark(lead), 0) for lead in leads])
        errors, taken = np.log2([lead.spread for lead in leads]), []
        for evidence in evidences:
            index = int(np.argmin(bits + evidence * errors))
            taken.append(leads[index])
            self._visits[int(marks[index])] = self._visits.get(int(marks[index]), 0) + 1
            bits[marks == marks[index]] += _VISIT_BITS
        return taken


def _mark(lead: Lead) -> int:
    return round(math.log(lead.spread) / _SAME)
