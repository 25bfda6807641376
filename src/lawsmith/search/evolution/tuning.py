"""The numbers of DCSR and of the islands. Those that are compiled in are in `kernels.evolution_tuning`."""

# The grammar
LEAF_SHARE = 0.3  # of a grown tree's nodes, above the greatest depth
PALETTE_DEPTH = 3  # the palette lists the dimensions that products so deep can reach
LEFT_OPERANDS, RIGHT_OPERANDS = 150, 30  # from so many of the simplest, since their number explodes
LONG_PRODUCTS = 4  # of the target's dimension, which are listed however deep they are

# DCSR. Each of + − × ÷ has "between 5% and 25%" in the paper; the other operators share the rest.
ARITHMETIC_RATES = {"add": 0.25, "sub": 0.25, "mul": 0.25, "div": 0.1}
RUN_UNIT_SHARE = 0.02  # of leaves with a dimension are constants, if allowed; few, since none is fitted
SIDE_BY_SIDE = 2  # runs in a round; with more, one core would be slow to finish any
SINGLE_RANGE = 1e4  # columns within this factor of 1 leave single precision room for their powers
SINGLE_ROUNDING, DOUBLE_ROUNDING = 1e-6, 1e-13  # a loss so small is exact, and ends the run
CUSTOM_ROUNDING = 1e-10  # likewise, under a user's loss
NICHES = 8191  # places in their hash table; at the default width, losses a factor of 3,000 apart share one
BATCH = 256  # trees whose values are held at once for a user's loss

# DCSR's work, in seconds of a nominal core. Rows are in single precision.
RUN_TASK_WORK = 0.15
TREE_WORK, TREE_ROW_WORK = 2e-7, 3e-10  # of breeding and scoring a tree, and for each row
NODE_WORK, NODE_ROW_WORK = 2e-8, 5e-11  # likewise, for each of its nodes
RIVAL_WORK = 5e-9  # for each place in a tree's tournaments
USUAL_NODES = 15  # in a tree, for sharing out a task's work before its trees are known
CALL_WORK, CALL_ROW_WORK = 3e-5, 1e-8  # of a user's loss

# An island's archive and selection. On generated laws, other values for this group did no better.
CELLS, CELL_SIZE = 36, 6
TOURNAMENT = 5
RANKED_SHARE = 0.5  # of tournaments go by rank, and the rest by description length
FIRST_STEPS, MORE_STEPS = 2, 6  # of Levenberg-Marquardt: for every child, and then for a hopeful one
LEAST_EVIDENCE = 6.0  # rows: the fewest by which a tournament weighs errors against bits

EVIDENCE_RANGE = 30  # nor fewer than the true number over this
BITS_A_NODE = 4.0  # the cells span this many bits for each node allowed
DIGIT_BITS = 3.0  # on top of a constant's price, for its digits
ISLAND_ROUNDING = 1e-11  # of y: an error so small is exact, and ends the task

# An island's life
FOUNDERS = 200  # random trees: about one for each place in the archive
CONSTANT_SHARE, UNIT_SHARE = 0.2, 0.1  # of dimensionless leaves, and of others, are constants
RATE_POWER = 0.7  # operators are drawn by their prices, flattened so that the dear ones get tried
DONORS = 24  # features of the bank that give parts
DONOR_BANK, DONOR_ROWS = 1500, 128  # the features that they are drawn from, and the rows they are judged on
DONOR_LUCK = 0.3  # a feature's promise is multiplied by a number from this to 1, so that islands differ
KNEES = (0.0, 0.0, 1.0, 0.05)  # on clean rows, islands weigh small values of y differently, for variety
GAIN_BITS = 2.0  # a smaller gain leaves an island idle
OFFERS = 4  # to the front, in a task; each costs as much as hundreds of children

# An island's work
ISLAND_TASK_WORK, GENOME_WORK = 1e-3, 1.5e-4  # of Python, for a task and for each tree that it brings in
BREEDING_SHARE = 0.85  # of a task's work; offers take the rest

# How an island joins a new part g to the part v that it replaces, with relative rates. Of the constants
# (see `kernels.changes`), w starts at 0, so most patterns start as v and the fitter only goes downhill.
PATTERNS = {
    "g": 16.0,
    "m*g": 14.0,
    "m*g + w": 5.0,
    "v + w*g": 18.0,
    "v + g": 3.0,
    "v - g": 3.0,
    "v*g": 3.0,
    "v/g": 3.0,
    "v*(s*g)": 3.0,
    "v/(s*g)": 3.0,
    "v*(1 + w*g)": 6.0,
    "v/(1 + w*g)": 5.0,
    "v*exp(w*g)": 3.0,
    "v*g**w": 2.0,
    "sqrt(v**2 + w*g)": 1.0,
}
FACTOR_RATE, OFFSET_RATE, EXPONENT_RATE = 5.0, 4.0, 2.0  # of patterns that only give v a constant
FUNCTION_PATTERNS = {  # by arity, for each function f of the language
    1: ("f(v)", "f(s*g)", "v*f(s*g)", "v + w*f(s*g)", "w + w*f(s*g)"),
    2: ("f(v, g)", "f(g, v)"),
}
FUNCTION_RATE = 20.0  # which the functions share by their prices
OWN_FUNCTION_SHARE = 0.3  # a user's function gets as much as one of about 3.5 bits
