"""Tables with many columns of one dimension, such as momenta: norms, dot products and symmetric forms."""

from collections.abc import Sequence

import numpy as np

from lawsmith.search.explicit.openings import Task
from lawsmith.search.explicit.state import State


def alike_tasks(state: State, columns: Sequence[int], cycle: int, rng: np.random.Generator) -> list[Task]:
    """One round's tasks, if the table is of this kind. Cycle 0 follows the first views."""
    return []
