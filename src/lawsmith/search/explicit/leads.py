"""The pool of formulas that refinement starts from, and how they are ranked."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, postorder
from lawsmith.search.explicit import tuning
from lawsmith.search.space import CONSTANT_BITS, Space

_SAME = 4e-6  # two leads whose spreads agree so well are taken for one function
_TAKEN_PLACES = 10  # in the log of its place, that a lead drops once it has been handed out


class Lead(NamedTuple):
    """A formula worth working on, priced as if its constants will snap and tie where they nearly do."""

    tree: Node
    bits: float
    parameters: int
    spread: float


def as_lead(space: Space, tree: Node, spread: float) -> tuple[Lead, int]:
    """Also the size that it will probably have once polished."""
    nodes, near = postorder(tree), tuning.NEAR_ROUND
    values = [abs(node.value) for node in nodes if node.op == "const"]
    ones = sum(abs(value - 1) < near for value in values)
    halves = sum(value < 4 and abs(round(2 * value) / 2 - value) < near * value / 2 for value in values)
    others = sorted(value for value in values if abs(value - 1) >= near)
    gone = ones + sum(high < low * (1 + near) for low, high in pairwise(others))
    saved = gone * (space.constant_bits + 1) + max(halves - gone, 0) * (space.constant_bits - CONSTANT_BITS)
    lead = Lead(tree, space.bits(tree) - saved, len(values) - max(gone, halves), spread)
    return lead, max(len(nodes) - 2 * gone, 1)


class Taste(NamedTuple):
    """How a walk trades length for accuracy; see `Standings.priority`."""

    tilt: float = math.inf
    evidence: float = 0.0


class Start(NamedTuple):
    lead: Lead
    taste: Taste


class Standings(NamedTuple):
    """The prices and spreads of the leads so far, against which a new formula is placed."""

    bits: Floats
    spreads: Floats

    def with_lead(self, lead: Lead) -> "Standings":
        return Standings(np.append(self.bits, lead.bits), np.append(self.spreads, lead.spread))

    def leading(self) -> "Standings":
        keep = self.priority(*self, Taste()) < math.log2(tuning.CONTENDERS)
        return Standings(self.bits[keep], self.spreads[keep])

    def priority(self, bits: Floats, spreads: Floats, taste: Taste, visits: Floats | int = 0) -> Floats:
        """Lower is better: the log of one's place among formulas as short, plus one for every `tilt` bits.

        Description length will not do here. On clean data it always prefers one more term, and the
        search would pile up approximations, while the law lies a step or two from a short formula.
        Under noise it will do, and is used if the taste has `evidence`.
        """
        if taste.evidence:
            return (bits + taste.evidence * np.log2(spreads)) / tuning.BITS_A_PLACE + np.log2(1 + visits)
        rivals = np.where(self.bits <= bits[:, None], self.spreads, np.inf)
        place = (rivals < spreads[:, None] * (1 - _SAME / 4)).sum(axis=1)
        lead = np.log2(spreads / rivals.min(axis=1, initial=1.0)).clip(max=0)
        return np.where(spreads < np.inf, np.log2(1 + place + visits) + lead + bits / taste.tilt, np.inf)


class Leads:
    def __init__(self) -> None:
        self._leads: dict[int, Lead] = {}
        self._visits: dict[int, int] = {}

    def __iter__(self) -> Iterator[Lead]:
        return iter(self._leads.values())

    def __len__(self) -> int:
        return len(self._leads)

    def standings(self) -> Standings:
        return Standings(np.array([lead.bits for lead in self]), np.array([lead.spread for lead in self]))

    def add(self, leads: Iterable[Lead], visited: Iterable[Lead] = ()) -> None:
        for lead in leads:
            if lead.bits < self._leads.setdefault(_mark(lead), lead).bits:
                self._leads[_mark(lead)] = lead
        for lead in visited:
            self._visits[_mark(lead)] = self._visits_to(lead) + 1

    def rescore(self, spread_of: Callable[[Node], float]) -> None:
        self._trim()
        leads = [(lead._replace(spread=spread_of(lead.tree)), self._visits_to(lead)) for lead in self]
        leads = [(lead, visits) for lead, visits in leads if lead.spread < math.inf]
        self._leads, self._visits = {}, {_mark(lead): visits for lead, visits in leads}
        self.add(lead for lead, _ in leads)

    def starts(self, count: int, evidence: float, rng: np.random.Generator) -> list[Start]:
        """Where walks set out from. Given `evidence`, description length guides two in three of them."""
        low, high = tuning.TILTS
        tilts = (low * (high / low) ** rng.random(count)).tolist()
        starts = [Start(lead, Taste(tilt)) for lead, tilt in zip(self.take(tilts), tilts, strict=False)]
        if evidence:
            places = [place for place in range(len(starts)) if place % 3 < 2]
            for place, lead in zip(places, self.take([math.inf] * len(places), evidence), strict=True):
                starts[place] = Start(lead, Taste(evidence=2 * evidence * tilts[place] / high))
        return starts

    def take(self, tilts: Iterable[float], evidence: float = 0.0) -> list[Lead]:
        """For each tilt, the lead that then comes first, without repeats while others remain."""
        self._trim()
        leads, standings, taken = list(self), self.standings(), list[Lead]()
        visits = tuning.VISIT_PLACES * np.array([self._visits.get(mark, 0) for mark in self._leads]) ** 2
        places = standings.priority(*standings, Taste(evidence=evidence), visits)
        for tilt in tilts if leads else ():
            index = int(np.argmin(places + standings.bits / tilt))
            taken.append(leads[index])
            places[index] += _TAKEN_PLACES
        return taken

    def _visits_to(self, lead: Lead) -> int:
        return self._visits.get(_mark(lead), 0)

    def _trim(self) -> None:
        """A quarter too many are let in, so that this is seldom needed."""
        if len(self._leads) > 1.25 * tuning.LEADS:
            marks, standings = list(self._leads), self.standings()
            order = np.argsort(standings.priority(*standings, Taste(tuning.LEADS_TILT)), kind="stable")
            self._leads = {marks[i]: self._leads[marks[i]] for i in order[: tuning.LEADS].tolist()}


def _mark(lead: Lead) -> int:
    return round(math.log(lead.spread) / _SAME)
