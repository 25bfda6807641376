"""Random numbers for kernels, by SplitMix64. The state is an array, so a task repeats on any thread."""

import numpy as np

from lawsmith.arrays import Ints
from lawsmith.kernels.jit import inline, routine


def new_state(rng: np.random.Generator) -> Ints:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@routine
def uniform(state: Ints) -> float:
    """In [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inline
def below(state: Ints, count: int) -> int:
    return int(uniform(state) * count)


@inline
def log_uniform(state: Ints, low: float, high: float) -> float:
    return low * (high / low) ** uniform(state)
