"""What the kernels work on: the items, the rules, and one test in progress."""

from cat.arrays import Bytes, Floats, Indices, Words
from cat.structs import Struct, struct

ESTIMATORS = ("ml", "wle", "eap", "map")
ML, WLE, EAP, MAP = range(len(ESTIMATORS))

STOP_REASONS = (None, "precision", "max_items", "length", "bank_exhausted")
RUNNING, PRECISION, MAX_ITEMS, LENGTH, BANK_EXHAUSTED = range(len(STOP_REASONS))

NO_ITEM = -1
# Numbers this close count as equal, so that rounding decides neither a choice nor a stop.
TIE_MARGIN = 1e-9


@struct
class Pool(Struct):
    """A bank's measured items in order of difficulty. An item's place here is its `slot`."""

    size: int
    row: Indices  # The item's row in the bank.
    usable: Words
    words: int  # The length of each set of items.

    top: Indices  # The top score.
    difficulty: Floats
    easiness: Floats  # exp(-difficulty)
    hardness: Floats  # exp(difficulty)
    first_weight: Indices  # Where the item's run of `weights` begins.
    weights: Floats  # Its categories' relative chances at θ = difficulty, upward then downward.
    steepness: float  # How sharply the sharpest item turns, where a right/wrong item has 1.

    # The ability scale is cut into cells, each with what a search from there needs.
    scale_start: float
    cells_per_logit: float
    cells: int

    # Where every item is right/wrong Rasch, the most informative one is the nearest.
    by_distance: bool
    first_in_cell: Indices
    first_equal: Indices  # The run of items that share this one's difficulty.
    past_equal: Indices

    # Otherwise each cell ranks its best `depth` items by a ceiling on their information.
    depth: int
    ranked: Indices
    ceiling: Floats


@struct
class Grid(Struct):
    """A distribution of ability, as unnormalised weights at evenly spaced nodes."""

    size: int
    spacing: float
    node: Floats
    rise: Floats  # exp(node)
    weight: Floats
    moved: bool  # Whether the nodes have left those of the prior.
    mass: float
    mean: float
    variance: float


@struct
class Rules(Struct):
    """A design, as numbers."""

    estimator: int
    prior_mean: float
    prior_sd: float
    start: float
    see: float  # 0 where precision stops nothing.
    min_items: int
    max_items: int
    reason_at_max: int

    # The prior on the posterior's first grid, and on it the chance of each category of each item.
    prior: Grid
    has_curves: bool
    curves: Floats


@struct
class Test(Struct):
    """One examinee's test so far. Kernels overwrite it, so each thread needs its own."""

    pool: Pool
    rules: Rules
    seed: int

    pending: int  # The slot of the item that awaits its answer.
    stop_reason: int
    ability: float
    see: float
    extreme: bool
    free: Words  # The items that may still be given.

    count: int
    slots: Indices
    scores: Bytes
    raw_score: int
    top_score: int
    widest: int  # The highest top score of any item answered.

    # The answered items again, split so that right/wrong ones are summed several at a time.
    simple_count: int
    simple_easiness: Floats  # Zero past the count, up to a whole number of lanes.
    stepped_count: int
    stepped_slots: Indices

    # The first four cumulants of the raw score at the ability `anchor`. They are the expected
    # score, the information, and its first two derivatives.
    anchor: float
    rise: float  # exp(anchor)
    fall: float  # exp(-anchor)
    expected: float
    information: float
    third: float
    fourth: float

    posterior: Grid
