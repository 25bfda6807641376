"""The ways to read a template or a guess over columns with units, and which of them the rows bear out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.language import is_defined
from lawsmith.expressions.tree import Node, postorder
from lawsmith.jobs.template_scales import means_readings, with_own_scales
from lawsmith.jobs.template_units import in_own_units
from lawsmith.model.breaks import has_switch
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.fit import predict
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.proposers.given import best_of_many_starts
from lawsmith.results.given import Given

_OVERRULING_BITS = 10.0  # by which another reading must fit better than the likeliest
_RETRIES = 3  # of the likeliest, so that it does not lose by a poor start


def readings_of(typed: Given, X: Floats, natural: bool, needs_coherent: bool = False) -> list[Given]:
    """The likeliest first. X is the user's columns.

    An unknown function is sought in coherent units, and a user's operator is defined in them, so a formula
    with either is left to the frame's conversions.
    """
    tree, frame = typed.tree, typed.frame
    has_hole = any(node.op == "hole" for node in postorder(tree))
    are_readings = not has_hole and means_readings(tree, frame, X)
    if needs_coherent or has_hole or any(map(is_defined, postorder(tree))):
        return [typed._replace(frame=with_own_scales(tree, frame, are_readings)[0])]
    if not any(frame.units) and not frame.target_unit:
        return [typed]
    distinct: dict[Node, Given] = {}
    for reading in _in_own_units(typed, are_readings, natural):
        distinct.setdefault(reading.written, reading)
    return list(distinct.values())


def _in_own_units(typed: Given, are_readings: bool, natural: bool) -> Iterator[Given]:
    """On each scale, with the user's numbers as conversions or as pure ones; and with no conversion."""
    for on_own_scales, numbers_convert in product((are_readings, not are_readings), (True, False)):
        frame, scales = with_own_scales(typed.tree, typed.frame, on_own_scales)
        tree, units = in_own_units(typed.tree, frame, natural, numbers_convert)
        yield typed._replace(tree=tree, frame=replace(frame, stated=units | scales))
    every = frozenset(range(len(frame.names)))
    yield typed._replace(frame=replace(frame, stated={}, own_zero=True, own_zeros=every))


def best_reading(readings: Sequence[Given], rows: Data, rng: np.random.Generator) -> Given:
    """With its constants roughly fitted. `rows` are some of the table's, in the user's own units."""
    weights = balanced_weights(rows)

    def fitted(reading: Given) -> tuple[float, Given]:
        tree = best_of_many_starts(rows, weights, reading.written, rng)[0]
        spread = root_mean_square((rows.y - predict(rows, rows.space.encode(tree))) * weights)
        bits = rows.count * math.log2(max(spread, 1e3 * PRECISION)) if spread < math.inf else math.inf
        return bits + _OVERRULING_BITS * (reading is not readings[0]), reading.fitted_as(tree)

    # The place of a jump has no slope, so a rough fit says little of its readings.
    fits = [*map(fitted, readings[:1] if has_switch(rows.space.encode(readings[0].tree)) else readings)]
    if min(bits for bits, _ in fits) < fits[0][0]:
        fits += map(fitted, [readings[0]] * _RETRIES)
    return min(fits, key=lambda pair: pair[0])[1]
