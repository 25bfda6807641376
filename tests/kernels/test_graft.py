import random
from itertools import count, pairwise

import numpy as np
from random_trees import random_tree

from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import const, num, postorder, substitute, transform
from lawsmith.kernels.graft import PATTERN_NAMES, Grafts, graft
from lawsmith.kernels.program import decode, encode, pack

PATTERNS = [parse(text, PATTERN_NAMES) for text in ["v + w*g", "g", "v**u", "v/(1 + w*v*g)", "w"]]


def grafted(parent, end, pattern, feature, free, exact):
    places = count()
    others = [feature, const(free), num(exact)]
    return transform(
        parent, lambda node: substitute(pattern, [node, *others]) if next(places) == end else node
    )


def test_grafting_programs_is_substituting_in_trees():
    rng = random.Random(0)
    features = [random_tree(rng, nodes) for nodes in (1, 3, 6)]
    packed_patterns, packed_features = (
        pack([encode(tree) for tree in trees]) for trees in (PATTERNS, features)
    )
    for nodes in (1, 2, 7, 15):
        parent = random_tree(rng, nodes)
        edits = [
            (end + 1 - len(postorder(node)), end, pattern, rng.randrange(3), rng.random(), rng.random())
            for end, node in enumerate(postorder(parent))
            for pattern in range(len(PATTERNS))
        ]
        grafts = Grafts(*map(np.array, zip(*edits, strict=True)))
        packed, bounds = graft(encode(parent), packed_patterns, packed_features, grafts)
        assert [decode(packed[start:stop]) for start, stop in pairwise(bounds)] == [
            grafted(parent, end, PATTERNS[pattern], features[feature], free, exact)
            for _, end, pattern, feature, free, exact in edits
        ]
