"""Exchanges of columns that leave the distribution of the rows as it is, such as of two particles."""

from collections.abc import Callable, Iterator
from itertools import combinations, islice

import numpy as np

from lawsmith.arrays import Floats

Swap = tuple[int, ...]  # the column that takes each one's place

_WINDOW = 4.0  # standard errors by which two moments may differ; hundreds are compared
_STEPS, _TRIES = 400, 3  # for one pair of columns: of backtracking, and swaps to be confirmed


def swaps(X: Floats, y: Floats, holds: Callable[[Swap], bool]) -> list[Swap]:
    """Enough swaps to generate the symmetries that the moments suggest and `holds` confirms."""
    agree, found, orbit = _agreement(X, y), [], np.arange(len(X))
    for a, b in combinations(range(len(X)), 2):
        tries = islice(_completions(agree, a, b), _TRIES * (orbit[a] != orbit[b]))
        if swap := next(filter(holds, tries), None):
            found.append(swap)
            for column, image in enumerate(swap):
                orbit[orbit == orbit[image]] = orbit[column]
    return found


def _agreement(X: Floats, y: Floats) -> np.ndarray:
    """At [a, b, c, d], whether columns a and b stand to each other, and to y, as c and d do."""
    signed = X / (np.abs(X) + (np.median(np.abs(X)) or 1.0))  # bounded, so that tails do not decide
    size, high = np.abs(signed) - np.abs(signed).mean(), np.argsort(np.argsort(y)) / len(y) - 0.5
    agree = np.ones((len(X),) * 4, bool)
    for first, second in ((signed, signed), (size, size), (signed, size), (signed, np.ones_like(X))):
        for weighted in (first, first * high):
            mean = weighted @ second.T / len(y)
            variance = (np.square(weighted) @ np.square(second).T / len(y) - np.square(mean)) / len(y)
            agree &= np.subtract.outer(mean, mean) ** 2 <= _WINDOW**2 * np.add.outer(variance, variance)
    return agree & agree.transpose(1, 0, 3, 2)


def _completions(agree: np.ndarray, a: int, b: int) -> Iterator[Swap]:
    """The swaps that exchange a and b; first those that leave other columns alone."""
    count, pending = len(agree), [{a: b, b: a}]
    for _ in range(_STEPS):
        if not pending:
            return
        images = pending.pop()
        old, new = np.array(list(images.items())).T
        if not agree[old[:, None], old, new[:, None], new].all():
            continue
        if free := [column for column in range(count) if column not in images]:
            pending += [images | {free[0]: other, other: free[0]} for other in reversed(free)]
        else:
            yield tuple(images[column] for column in range(count))
