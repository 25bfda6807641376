import random
from itertools import count, pairwise

import numpy as np
from random_trees import random_tree

from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import const, num, postorder, substitute, transform
from lawsmith.kernels.graft import PATTERN_NAMES, Grafts, graft
from lawsmith.kernels.program import decode, encode, pack

PATTERNS = [parse(text, PATTERN_NAMES) for text in ["v + w*g", "g", "v**u", "v/(1 + w*v*g)", "w"]]


def grafted(parent, site, subtree, pattern, feature, free, exact):
    places, kept = count(), postorder(parent)[subtree]
    others = [feature, const(free), num(exact)]
    return transform(
        parent, lambda node: substitute(pattern, [kept, *others]) if next(places) == site else node
    )


def test_grafting_programs_is_substituting_in_trees():
    rng = random.Random(0)
    features = [random_tree(rng, nodes) for nodes in (1, 3, 6)]
    packed_patterns, packed_features = (
        pack([encode(tree) for tree in trees]) for trees in (PATTERNS, features)
    )
    for nodes in (1, 2, 7, 15):
        parent = random_tree(rng, nodes)
        starts = np.array([end + 1 - len(postorder(node)) for end, node in enumerate(postorder(parent))])
        edits = [
            (site, rng.randint(starts[site], site), pattern, rng.randrange(3), rng.random(), rng.random())
            for site in range(len(starts))
            for pattern in range(len(PATTERNS))
        ]
        grafts = Grafts(*map(np.array, zip(*edits, strict=True)))
        packed, bounds = graft(encode(parent), starts, packed_patterns, packed_features, grafts)
        assert [decode(packed[start:stop]) for start, stop in pairwise(bounds)] == [
            grafted(parent, site, subtree, PATTERNS[pattern], features[feature], free, exact)
            for site, subtree, pattern, feature, free, exact in edits
        ]
