"""A formula's values by NumPy's exact functions: what `predict` returns, and what exports must match."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.language import expand
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.tree import Node, postorder

_CHUNK = 65536  # rows at a time: the intermediate arrays stay in the processor's cache
_ROWS_A_THREAD = 500_000

Columns = Sequence[Floats] | Mapping[int, Floats] | Floats


def values(tree: Node, columns: Columns, rows: int, threads: int = 1) -> Floats:
    """`columns[i]` is variable i; only those that the tree uses are read. Undefined rows give NaN."""
    nodes, out = postorder(expand(tree)), np.empty(rows)
    threads = min(threads, rows // _ROWS_A_THREAD)
    if threads <= 1:
        _fill(nodes, columns, out, 0, rows)
        return out
    ends = np.linspace(0, rows, threads + 1).astype(int)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda start, stop: _fill(nodes, columns, out, start, stop), ends, ends[1:]))
    return out


@np.errstate(all="ignore")
def _fill(nodes: list[Node], columns: Columns, out: Floats, start: int, stop: int) -> None:
    scratch: dict[int, Floats] = {}  # one array for each height of the stack
    chunk = _CHUNK if sum(bool(node.args) for node in nodes) > 1 else max(stop - start, 1)
    for low in range(start, stop, chunk):
        high = min(low + chunk, stop)
        stack: list[Any] = []
        for place, node in enumerate(nodes, 1):
            if not node.args:
                leaf = columns[int(node.value)][low:high] if node.op == "var" else node.value
                stack.append(np.asarray(leaf, dtype=np.float64))
                continue
            args, stack = stack[-len(node.args) :], stack[: -len(node.args)]
            if len(stack) not in scratch and place < len(nodes):
                scratch[len(stack)] = np.empty(high - low)
            result = out[low:high] if place == len(nodes) else scratch[len(stack)][: high - low]
            stack.append(OPERATORS[node.op].value(*args, out=result))
        if len(nodes) == 1:
            out[low:high] = stack[0]
