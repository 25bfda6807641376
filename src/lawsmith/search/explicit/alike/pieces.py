"""What a readable quadratic form is made of: products of short sums of columns, added up over a symmetry."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.search.explicit.alike.quadratic import Quadratic
from lawsmith.search.explicit.alike.symmetry import Swap

Sum = tuple[tuple[int, int], ...]  # (column, ±1), sorted; the first sign is +
Product = tuple[int, Sum, Sum]  # a sign and two factors, sorted
Piece = tuple[Product, ...]  # added up

_LONGEST_SUM = 6
_TIGHT = 4  # columns in a block of the strongest links; a weak link may join many into one
_FACTORS, _SQUARES = 65, 400  # sums in one block: that are multiplied by each other, and that are squared
_CANCELLING = 0.25  # of either's squared length: two pieces whose difference is less are no use apart
_PAIRED, _DIFFERENCES = 600, 300  # the shortest pieces are tried in pairs, and the shortest pairs kept


class Pieces(NamedTuple):
    members: list[Piece]
    sizes: Ints  # in nodes
    vectors: Floats  # as the Quadratic sees them


def pieces_of(form: Quadratic, swaps: Sequence[Swap], strength: Floats, largest: int) -> Pieces | None:
    """The shortest way to write each piece, among columns that are linked by pairs of some `strength`."""
    members, seen = list[Piece](), set[Product]()
    blocks = dict.fromkeys([*_blocks(form, strength, _TIGHT), *_blocks(form, strength, form.columns)])
    for start in (own for block in blocks for own in _products(block)):
        if start not in seen:
            orbit = _orbit(start, swaps, largest)
            seen.update((1, *own[1:]) for own in orbit)
            members += [orbit] * (_size(orbit) <= largest)
    if not members:
        return None
    members.sort(key=_size)
    coefficients = np.array([_coefficients(form, own) for own in members])
    leading = np.take_along_axis(coefficients, (coefficients != 0).argmax(axis=1)[:, None], axis=1)
    keep = np.sort(np.unique(coefficients * np.sign(leading) + 0.0, axis=0, return_index=True)[1])
    keep = keep[coefficients[keep].any(axis=1)]
    members = [members[i] for i in keep]
    return _with_differences(
        Pieces(members, np.array([_size(own) for own in members]), coefficients[keep] @ form.vectors)
    )


def _blocks(form: Quadratic, strength: Floats, most: int) -> list[tuple[int, ...]]:
    """Sets of columns that belong together, such as all the x components."""
    block = np.arange(form.columns)
    for a, b in form.pairs.T[np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]]:
        if (joined := (block == block[a]) | (block == block[b])).sum() <= most:
            block[joined] = block[a]
    return [tuple(np.flatnonzero(block == own).tolist()) for own in np.unique(block)]


def _products(columns: Sequence[int]) -> Iterator[Product]:
    factors, squared = list[Sum](), list[Sum]()
    for count in range(1, _LONGEST_SUM + 1):
        longer = [
            tuple(zip(chosen, (1, *signs), strict=True))
            for chosen in combinations(columns, count)
            for signs in product((1, -1), repeat=count - 1)
        ]
        if len(squared) + len(longer) > _SQUARES:
            break
        squared += longer
        factors = list(squared) if len(squared) <= _FACTORS else factors
    yield from ((1, a, b) for a, b in combinations_with_replacement(sorted(factors), 2))
    yield from ((1, a, a) for a in squared[len(factors) :])


def _orbit(start: Product, swaps: Sequence[Swap], largest: int) -> Piece:
    """The product and its images; cut short once too large, since there can be millions."""
    orbit = [start]
    for sign, *factors in orbit:
        if _size(orbit) > largest:
            break
        for swap in swaps:
            moved = [sorted((swap[column], own) for column, own in factor) for factor in factors]
            first, second = sorted(tuple((column, own * f[0][1]) for column, own in f) for f in moved)
            if (image := (sign * moved[0][0][1] * moved[1][0][1], first, second)) not in orbit:
                orbit.append(image)
    return tuple(orbit)


def _size(piece: Sequence[Product]) -> int:
    return sum(2 * len(a) + (1 if a == b else 2 * len(b)) for _, a, b in piece) - 1


def _coefficients(form: Quadratic, piece: Piece) -> Floats:
    coefficients = np.zeros(len(form.vectors))
    for sign, first, second in piece:
        for (a, left), (b, right) in product(first, second):
            coefficients[form.places[a, b]] += sign * left * right
    return coefficients


def _with_differences(pieces: Pieces) -> Pieces:
    """Two pieces that nearly cancel, as E² and pz² do in a fast particle, must be able to enter together."""
    members, sizes, vectors = pieces
    gram = vectors[:_PAIRED] @ vectors[:_PAIRED].T
    lengths = np.diag(gram)
    left = np.add.outer(lengths, lengths) - 2 * np.abs(gram)
    first, second = np.nonzero(np.triu(left < _CANCELLING * np.minimum.outer(lengths, lengths), 1))
    order = np.argsort(sizes[first] + sizes[second], kind="stable")[:_DIFFERENCES]
    first, second = first[order], second[order]
    signs = np.where(gram[first, second] > 0, -1, 1)
    joined = [
        (*members[a], *((sign * own, f, g) for own, f, g in members[b]))
        for a, b, sign in zip(first, second, signs.tolist(), strict=True)
    ]
    return Pieces(
        members + joined,
        np.concatenate([sizes, sizes[first] + sizes[second] + 1]),
        np.vstack([vectors, vectors[first] + signs[:, None] * vectors[second]]),
    )
