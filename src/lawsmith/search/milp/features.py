"""Generate_Extra_Features: new features, made by applying the operators to those that survived."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from lawsmith.expressions.language import Language, arity
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.tree import ONE, Node, call, size, var, variables
from lawsmith.search.space import Space

_MOST_COLUMNS = 24  # that breed in one generation: pairs grow as the square
_STEPPING_STONES = 32  # offspring that breed in the same generation, as x + y must for sin(x + y)
_TASTE = 0.5  # a feature is drawn with odds of exp(−_TASTE · its bits)


class Breeder:
    """`language` holds the operators to apply, and the largest size of a feature."""

    def __init__(self, space: Space, language: Language, columns: Sequence[int]) -> None:
        self.space, self.language, self.columns = space, language, [var(column) for column in columns]
        self._keys: dict[Node, float | None] = {}

    def offspring(self, survivors: Sequence[Node], rng: np.random.Generator) -> Iterator[Node]:
        """Sound features, drawn at random but cheap ones sooner. No sums: the LP forms those."""
        columns = [self.columns[i] for i in rng.permutation(len(self.columns))[:_MOST_COLUMNS]]
        parents = list(dict.fromkeys([ONE, *columns, *survivors]))
        parents += islice(
            (child for child in self._children(parents, rng) if size(child) < self.language.max_size),
            _STEPPING_STONES,
        )
        return (child for child in self._children(parents, rng) if child.op not in ("add", "sub"))

    def key(self, tree: Node) -> float | None:
        """`Space.key` of the feature's dimension; None if it breaks the units."""
        if not self.space.has_units:
            return 0.0
        if tree not in self._keys:
            units = assign(tree, self.space.dimensions, None)
            known = all(self.space.dimensions[column] is not None for column in variables(tree))
            key = units.dimensions[-1].key if known else math.nan
            self._keys[tree] = key if units.is_pure else None
        return self._keys[tree]

    def _children(self, parents: Sequence[Node], rng: np.random.Generator) -> Iterator[Node]:
        space, language = self.space, self.language
        sizes, bits = [size(own) for own in parents], [space.structure_bits(own) for own in parents]
        recipes, prices = [], []
        for op in language.operators:
            own = space.price(op)
            for places in product(range(len(parents)), repeat=arity(op)):
                # A parent used twice is counted once, as in a square.
                distinct = set(places)
                swapped = op in ("add", "sub", "mul") and places[0] > places[1]
                if not swapped and sum(sizes[i] for i in distinct) <= language.max_size:
                    recipes.append((op, places))
                    prices.append(own + sum(bits[i] for i in distinct))
        seen = set(parents[: 1 + len(self.columns[:_MOST_COLUMNS])])
        for index in np.argsort(_TASTE * np.array(prices) - rng.gumbel(size=len(prices))).tolist():
            op, places = recipes[index]
            child = self._tidy(call(op, *(parents[i] for i in places)))
            if child not in seen and variables(child) and size(child) <= language.max_size:
                seen.add(child)
                if space.language.allows(child) and not _is_shifted(child) and self.key(child) is not None:
                    yield child

    def _tidy(self, tree: Node) -> Node:
        """Simplified, and without a numerical factor, which would only repeat the feature's weight."""
        algebra = self.space.algebra
        terms = algebra.terms(tree)
        return algebra.tree(dict.fromkeys(terms, 1.0) if len(terms) == 1 else terms)


def _is_shifted(tree: Node) -> bool:
    """sin(1 + x) and the like are sums of plainer features, and would bring an arbitrary phase into a law."""
    if tree.op not in ("sin", "cos", "exp"):
        return False
    return tree.args[0].op in ("add", "sub") and any(term.op == "num" for term in tree.args[0].args)
