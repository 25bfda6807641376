"""Evolution's part in the default search."""

from collections.abc import Callable, Sequence

import numpy as np

from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State


class Islands:
    """The populations, kept between rounds."""

    def tasks(
        self,
        state: State,
        brief: Brief,
        columns: Sequence[int],
        work: float,
        rngs: Sequence[np.random.Generator],
    ) -> list[Callable[[Problem], Harvest]]:
        """This round's tasks, of about `work` each and one generator each; they replace refinement's."""
        return []

    def absorb(self, harvest: Harvest) -> None:
        """Take back what a task left in `harvest.state`."""
