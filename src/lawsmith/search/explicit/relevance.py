"""Which of many columns deserve a place in the bank."""

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.patterns import ranks

_DEGREE = 5
_ROWS = 2048


def varying_columns(problem: Problem) -> list[int]:
    """All but the constant ones and the copies of earlier ones."""
    usable: dict[tuple[bytes, float], int] = {}
    for column, values in enumerate(problem.X):
        if values[0] != values[-1] or np.ptp(values):
            usable.setdefault((values.tobytes(), float(np.nan_to_num(problem.space.keys[column]))), column)
    return list(usable.values())


def relevant_columns(
    problem: Problem, columns: list[int], unexplained: Floats, kept: list[int], most: int
) -> list[int]:
    """`kept`, then the columns that best explain the ranks of `unexplained`, alone or in a product of two.

    The size of a value counts as well as the value, since a·cos(b) has no trend along either column.
    """
    if len(columns) <= most:
        return columns
    places = ranks(problem.X[columns, :_ROWS])
    unexplained, count = unexplained[:_ROWS], places.shape[1]
    targets = np.array(
        [ranks(unexplained), ranks(np.abs(unexplained - np.median(unexplained))), ranks(np.abs(unexplained))]
    )
    waves = np.cos(
        np.arange(1, min(_DEGREE, max(count // 12, 1)) + 1)[:, None, None] * (places + 1) * (np.pi / 2)
    )
    waves -= waves.mean(axis=2, keepdims=True)
    waves /= np.linalg.norm(waves, axis=2, keepdims=True).clip(min=1e-9)
    chosen = [columns.index(column) for column in kept if column in columns][:most]
    rest = targets
    while len(chosen) < most:
        if chosen:
            own = waves[:, chosen].reshape(-1, count)
            pairs = waves[:2, chosen].reshape(-1, count)
            pairs = (pairs[:, None] * pairs).reshape(-1, count)[: count // 8] * np.sqrt(count)
            basis = np.vstack([np.ones(count), own, pairs]).T
            rest = (
                targets
                - (
                    basis
                    @ np.linalg.solve(basis.T @ basis + 1e-6 * np.eye(basis.shape[1]), basis.T @ targets.T)
                ).T
            )
        rest = rest / rest.std(axis=1, keepdims=True).clip(min=1e-12)
        alone = np.square(waves @ rest.T).sum(axis=0).max(axis=1) - len(waves)
        partners = waves[:2].reshape(-1, count) * np.sqrt(count)
        paired = np.square((partners * rest[0]) @ waves[:2].reshape(-1, count).T).max(axis=1)
        score = np.maximum(
            alone, paired.reshape(-1, len(columns)).max(axis=0) - 2 * np.log(len(partners) ** 2)
        )
        score[chosen] = -np.inf
        if score.max() < 2 * np.log(len(columns)) + 6 and len(chosen) >= most // 2:
            break
        chosen.append(int(np.argmax(score)))
    return sorted(columns[i] for i in chosen)
