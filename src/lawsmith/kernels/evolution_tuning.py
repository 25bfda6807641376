"""The numbers of evolution that are compiled in. The rest head the proposers that use them.

Import them by name: that is how a kernel's cache comes to depend on this file.
"""

# Growing a tree
OPERATOR_ATTEMPTS = 8  # at one that can give the dimension; then the branch ends
EXPONENTS = (3.0, -1.0, -2.0, 4.0, 1.5, 1 / 3)  # squares and square roots are operators of their own
PURE_FACTOR_SHARE = 0.25  # of products have a dimensionless factor; the rest have one like a column
MOST_ROOT_FACTORS, NUMERATOR_SHARE = 3, 0.7  # of the product whose dimension stands in for an unknown target
CONSTANT_SPREAD, POSITIVE_SHARE = 2.5, 0.8  # new constants are mostly positive, and within a factor 5 of 1

# Choi's generations
PLANTING_ATTEMPTS = 12  # at a first tree, every other one less deep
SITE_ATTEMPTS = 8  # at a site in the mother whose dimension the father has too
CHILD_ATTEMPTS = 4  # at a child that keeps to the limits, before its parent is copied
MUTANT_DEPTH = 3  # deeper new parts seldom fit within the size limit
CLEARED = 1e6  # times the fitness of a tree that is not the fittest in its niche: it loses to any other
FEWEST_HALVED = 20  # half of fewer rows would be fitted by anything
FACTOR_REWEIGHTINGS = 2  # towards the factor with the least absolute error; the front refits it anyway
FACTOR_SMALLEST_ERROR = 0.02  # of the mean of |y|: smaller errors count alike, or one row would decide

# An island's changes. Children that come from neither a drop nor a nudge come from a pattern.
DROP_SHARE, NUDGE_SHARE = 0.12, 0.12
SECOND_CHANGE_SHARE = 0.3  # some gains lie two changes away, past a worse tree
SITE_INNER_SHARE = 0.6  # of sites are inner nodes
DONATED_SHARE = 0.55  # of new parts come from another tree; the rest are grown
DONOR_ATTEMPTS = 8  # at a tree that has a part of the right dimension
DONATED_INNER_SHARE = 0.9  # a leaf is as easily grown
FOREIGN_SHARE = 0.3  # of new parts have any dimension, where a constant may make up the difference
NEW_DEPTHS = 3  # a grown part has a depth below this

# An island's selection and fitting
FOUNDER_DEPTH = 3  # at most
TILTS = (8.0, 64.0)  # the range of the bits that are worth a doubling of a tree's place
RANKED_EVERY = 128  # children; ranking compares all pairs
DRAWS_A_RIVAL = 8  # in a tournament, since a young archive's places are mostly empty
SAME_ERROR = 1e-4  # two trees whose errors agree so well are one function; fits stop there too
HOPEFUL = 1.3  # a child within this factor of a place in the archive earns a longer fit
SMALLEST_ERROR = 0.05  # of the mean; in reweighting for absolute errors, smaller ones count alike

# An island's work, in seconds of a nominal core
CHILD_WORK = 1e-6
NODE_WORK, BLOCK_WORK = 2e-8, 3e-8  # a step of the fitter: for each node, and for each of its blocks
SCORING_STEPS, REWEIGHTING_STEPS = 0.3, 0.6  # what these cost, as steps of the fitter
PAIRS_A_NODE = 8  # pairs of constants, in the normal equations, that cost as much as a node
