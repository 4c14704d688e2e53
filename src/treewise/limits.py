"""The largest jobs that Treewise accepts. Anything beyond is refused before the work starts."""

from treewise.errors import TreewiseError

MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000
# A cut on an ordered column lists every level. A longer Enum is a list of codes, not a scale.
MAX_ORDERED_LEVELS = 1_000
MAX_CATEGORIES = 5_000_000
MAX_NODES = 20_000_000
# Each node stores a weight for each class.
MAX_NODE_CELLS = 500_000_000
# The optimal search tries every grouping of up to this many categories, counting gaps as one.
MOST_GROUPED = 8
# In a column with more, it tries each of this many of the commonest against the rest.
MOST_SINGLED = 20


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise TreewiseError(f"Too many {what}: {count:,}, and the limit is {limit:,}. {remedy}")


def check_tree_size(nodes: int, classes: int) -> None:
    limit = min(MAX_NODES, MAX_NODE_CELLS // max(classes, 1))
    remedy = "Limit the depth, drop columns with very many categories, or use two-way splits (cart or auto)."
    check_limit(nodes, limit, "nodes in the tree", remedy)
