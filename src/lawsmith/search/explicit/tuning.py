"""The numbers that steer the explicit search: where it looks, for how long, and what each step is charged.

They were set on generated laws. Numbers that judge a formula, and so decide what is reported, stand beside
their rules in `front.py`, `fitting.py`, `polish.py` and `noise.py`.
"""

from typing import NamedTuple


class Beam(NamedTuple):
    width: int
    depth: int  # terms
    evidence: float  # rows pretended: the fewer, the cheaper the features picked
    swaps: bool = False  # whether the best sums try another feature in each term's place


class Size(NamedTuple):
    """Of a bank."""

    features: int
    rows: int


class Regime(NamedTuple):
    """Of evolution."""

    share: float  # of a round's tasks
    rows: int  # that an island is fitted on
    open_every: int  # the islands in between are closed


# Columns
FEW_COLUMNS = 10  # so many can all be in a bank
LIBRARY_COLUMNS = 24  # and so many in a library of polynomials
FIXED_COLUMNS = 4  # known constants that are combined with the others
ROWS_A_COLUMN = 3  # with fewer, any columns would fit

# Banks. Noise hides a weak term from few rows, and an exact fit shows on very few.
FIRST_BANK, CLEAN_BANK, NOISY_BANK = Size(1500, 128), Size(12_000, 128), Size(4000, 768)
LONG_SUM_BANK, PIECE_BANK = Size(1500, 768), Size(4000, 128)
NARROW_BANK, WIDE_BANK = Size(12_000, 32), Size(60_000, 32)  # for collisions
GROUP_COST, OUTSIDER_COST = 3, 9  # as cheap as a column, and dear enough not to be built on
PARTS, PART_COST = 3, 3  # of leads, that a new bank builds on as cheaply as on columns
PART_TILTS = (15, 30) * 6  # the leads that parts are drawn from; see `Standings.priority`
LARGEST_PART = 14  # nodes

# Views. Beams narrow where many are run.
FIRST_BEAM, PIECE_BEAM, SHAPE_BEAM = Beam(8, 3, 32), Beam(4, 2, 32), Beam(10, 2, 24)
CYCLE_BEAM = Beam(8, 4, 48, swaps=True)
LONG_SUM_BEAMS = Beam(2, 9, 150, swaps=True), Beam(2, 9, 600, swaps=True)
PREFACTORS = 2  # tried in each cycle, in turn
SUMS_OFFERED = 2  # of each length, from one task's views
DENOMINATORS = 400  # features; a dearer one can be nearly constant, and u·g would then explain u for nothing
LIBRARY_SIZE, LIBRARY_TERMS, LIBRARY_ROWS = 160, 14, 512
RATIO_SIZE = 14  # monomials above the bar, and as many below; with more, anything can be approximated
SHAPE_ITERATIONS, SHAPES_OFFERED = 60, 12
OFFSETS, OFFSETS_A_TASK = 24, 8  # prefactors that collisions try beyond those that the data suggest
THIRDS = 12  # cheap features that collisions try as a third term, at one sort each
COARSEST_ROUNDING = 1e-4  # with fewer digits than five or so, fingerprints collide by chance alone

# Rounds
TASK_WORK = 0.04  # of refinement or evolution: short enough to share evenly, long enough to be worth sending
OVERLAP = 4  # tasks of a round that are still running while the next is planned, so that no core waits
PIECES, PIECE_WALKS = 2, 3  # in a cycle; and tasks of refinement for each
SMALLEST_PIECE, PIECE_ROWS = 7, 256  # nodes: a smaller piece is probably right already
PIECE_SOURCES = 4  # of the front's most accurate formulas
# On clean rows, islands find long laws that refinement misses. On rough ones each tree needs many rows, and
# they only keep pace with it, so they get less and all work on what it found.
CLEAN_REGIME, ROUGH_REGIME = Regime(0.5, 128, 2), Regime(0.25, 1024, 1)
CLEAN_SPREAD = 0.05  # of the spread with no law; above it, few rows mislead whether or not it is noise
ISLAND_PATIENCE = 8  # rounds without a gain, after which an island starts afresh
EMIGRANTS = 6  # from the front, and as many from the leads, to each open island each round

# Leads
LEADS, LEADS_TILT = 400, 30.0  # kept, and the tilt by which they are ranked for that
VISIT_PLACES = 3  # that a lead drops, times the square of its visits; a second step from it is not wasted
CONTENDERS = 10  # places further down than this are all alike
BITS_A_PLACE = 6.0  # of description length, that weigh as much as a place twice as far down
SIZE_SLACK = 16  # nodes past the limit that a lead may have, since polishing will take some away
NEAR_ROUND = 0.06  # a constant this close to a round number will probably snap to it
MARGIN_BITS, CONTENDING_BITS = 6.0, 15.0  # that polishing may win back, and factoring
LARGER_NODES = 12  # past the best formula's, up to which a more accurate one is polished for the front
POLISHED_NODES, FACTORED_NODES = 20, 30  # an approximation any longer will soon be overtaken
NEARLY_EXACT = 1e-5  # a spread that may be exact to the table's digits, or once polished

# Refinement
STARTS, LONGEST_WALK = 10, 4  # for one task, which seldom gets through them all; and steps from each
TILTS = (8.0, 50.0)  # the range from which each walk draws how much it minds length
LEAST_KNEE = 0.03  # of the mean |y|, for a target that changes sign
WEIGHT_CARE = 0.2  # see `Objective.weights`: a search must not chase the few rows that happen to fit
LOOSE_SHARE = 0.7  # of steps free every coefficient first; the rest keep ties and exact numbers
SCANNED_SHARE = 0.35  # of steps look among the features with constants inside
WIDTHS = (600, 2500, 10_000)  # how far into the bank a step looks
SCREEN_FLOPS, FEWEST_MOVES = 5e8, 6  # for one step: a deep look tries fewer moves
EVIDENCES, NOISY_ROWS = (8, 16, 48), 32  # see `Beam.evidence`; under noise, so much for each so many rows
PICKS, BENDS = 4, 96  # features for each move, and random bends: a fit costs only microseconds
THRIFT = 3  # so many times fewer of both on many rows, which make each fit dear and screening sure
FIRST_FIT, SECOND_FIT, FINALISTS = 5, 30, 24  # iterations for all variants, and for the best few
WORST_LOSS = 3.0  # a variant with so many times the error is an ancestor, unless it sets a record
VARIANTS_OFFERED = 3  # from one step

# Templates
TEMPLATE_STARTS, TEMPLATE_ROWS = 600, 256  # random starts for the constants, and the rows that they fit
TEMPLATE_FIRST_FIT, TEMPLATE_SECOND_FIT = 25, 400  # iterations for all starts, and for the finalists
AGREEING_ROUNDS = 3  # of starts that find nothing better, before a plain curve fit is taken as solved
HOLE_FEATURES, HOLE_ROUNDS = 4000, 3  # in each hole's bank; rounds of walks between those of starts

# Reading the residuals
NOISY = 0.5  # `Pattern.strength` below which they are mostly noise
ISOLATED = 0.25  # the same for their own values, below which large ones are outliers, not misfit
ROUGH, FIRST_ROUNDS = 0.2, 8  # of the spread with no law; until so many rounds, every formula is rough
LOST = 0.5  # of the same: a formula that leaves more says nothing about the noise
PATTERN_PARTS = 4  # of the best formula, along which a pattern is sought
NEIGHBOUR_COLUMNS = 4  # with more, rows are compared in the formula's columns alone
NOISE_GAIN = 0.95  # the spread must fall to this share before the noise is read again
DRIFT = 0.1  # in the log of the rows' scales, or of the evidence: less is not worth scoring everything again
FEW_ROWS, FAVOURITES = 100, 6  # with so few, so many formulas and the kind of noise are chosen together
NOISE_ROWS = 1024

# Stopping
SHORT_ENOUGH, CLUMSY = 40.0, 75.0  # bits: an exact formula is worth shrinking; and worth seeking afresh
SURE_DIGITS, SURE_IF_SHORT = 1e-7, 1e-5  # spreads above which a match to the table's digits may have a rival
ROUNDED_CONSTANTS = 5  # and so may any with more
SERIES_CONSTANTS, SERIES_SPREAD = 3, 2e-12  # with more of both, a series may match by cancellation alone
CLEAN_NOISE = 1e-9  # a spread so small, without being exact, is an exact law with outliers
GAIN_BITS = 3.0  # a smaller gain does not renew the search's patience
LEAST_PATIENCE, MOST_PATIENCE = 0.6, 5.0  # work after the last gain, once the residuals are plain noise
PATIENT_BITS = 42.0  # the length at which that has grown by one, as its cube
LOUD, LOUD_FACTOR = 0.08, 3.0  # noise, as a share of the spread with no law, that calls for so much more
SHORT_TABLE, SHORT_TABLE_SHARE = 50, 0.7  # more, for tables of about so many rows

# Work, in seconds of a nominal core, as measured: for each call, and for each unit of a kernel's loops
BANK_WORK, FEATURE_ROW_WORK = 1.2e-3, 5e-9
BEAM_WORK, FLOP_WORK = 2.5e-4, 1.2e-11
SORT_WORK, SORTED_FEATURE_WORK = 8e-4, 4e-8
LIBRARY_WORK, ELIMINATION_WORK = 2e-3, 1.2e-9
SHAPE_WORK = 1.4e-4
STEP_WORK, VARIANT_NODE_ROW_WORK = 1.2e-3, 1.5e-9
OFFER_WORK, OFFER_NODE_ROW_WORK = 3.5e-4, 5e-9
START_NODE_ROW_WORK = 1.2e-8
REVIEW_WORK, REVIEW_ROW_WORK, NOISE_WORK = 3e-3, 1e-6, 5e-3
REFIT_WORK, RESCORE_WORK = 4e-4, 5e-5  # for each candidate and each lead, when the objective changes
