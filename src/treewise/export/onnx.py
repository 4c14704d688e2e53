"""The tree as an ONNX graph in float64.

It uses plain operators. TreeEnsemble cannot blend, and onnxruntime loads it by recursion.
"""

from collections.abc import Sequence
from itertools import count

import numpy as np

from treewise import __version__
from treewise.arrays import Array, spans
from treewise.errors import TreewiseError
from treewise.export.onnx_graph import DOUBLE, INT64, STRING, Graph, helper, tensor_type
from treewise.table.calendar import MICROSECONDS_A_DAY, MICROSECONDS_AN_HOUR
from treewise.table.schema import CalendarPart, Column, Value
from treewise.tree.nodes import BLEND, TIE, Split, Tree

_UNLISTED = -2
_INPUT_NOTES = {
    "number": "NaN where missing",
    "category": "NaN where missing",
    "date": "days since 1970-01-01; NaN where missing",
    "datetime": "microseconds since 1970-01-01 UTC; NaN where missing",
    "time": "microseconds since midnight; NaN where missing",
    "duration": "seconds; NaN where missing",
}


def to_onnx(tree: Tree) -> bytes:
    """A model with a 1-D input for each column, and the outputs `prediction` and `probabilities`."""
    columns, missing_text = tree.schema.inputs.columns, _missing_text(tree)
    if "" in tree.schema.names:
        raise TreewiseError("An ONNX input needs a name, and one column has none. Name it and train again.")
    graph = Graph(tree.schema.inputs.names)
    # One leaf reads a column only to count the rows, so it takes none of that column's categories.
    counted = Column(columns[0].name, "category" if columns[0].is_text else "number")
    read = [(tree.schema.columns[at], columns[tree.schema.input_of(at)]) for at in tree.used_features]
    cells = graph.op("Concat", *(_encoded(graph, *pair) for pair in read or [(counted, counted)]), axis=1)
    leaf = None if tree.blends else _leaves(graph, tree, cells)
    values = graph.op("Gather", tree.value, leaf) if leaf else _blended_values(graph, tree, cells)
    if tree.classes:
        label = graph.op("Gather", tree.label, leaf) if leaf else _decide(graph, tree, values)
        classes = _as_array(tree.classes, "class labels")
        outputs = [
            graph.output("prediction", graph.op("Gather", classes, label), tensor_type(classes), ["rows"]),
            graph.output(
                "probabilities",
                graph.op("Gather", values, tree.target.sorted_classes, axis=1),
                DOUBLE,
                ["rows", len(classes)],
            ),
        ]
    else:
        outputs = [graph.output("prediction", graph.op("Squeeze", values, [1]), DOUBLE, ["rows"])]
    inputs = [
        helper.make_tensor_value_info(column.name, STRING, ["rows"], f"{missing_text!r} where missing")
        if column.is_text
        else helper.make_tensor_value_info(column.name, DOUBLE, ["rows"], _INPUT_NOTES[column.kind])
        for column in columns
    ]
    model = graph.model(inputs, outputs, producer_name="treewise", producer_version=__version__)
    helper.set_model_props(model, {"missing_text": missing_text})
    return bytes(model.SerializeToString())


def _missing_text(tree: Tree) -> str:
    """A string tensor has no null, but any text that is not a category goes where a gap goes."""
    taken = {
        category for feature in tree.used_features for category in tree.schema.columns[feature].categories
    }
    return next(text for length in count() if (text := "?" * length) not in taken)


def _as_array(values: Sequence[Value], what: str, dtype: type | None = None) -> Array:
    array = np.array(values, object if isinstance(values[0], str) else dtype)
    if array.tolist() != list(values) or (array.dtype == object) != isinstance(values[0], str):
        raise TreewiseError(
            f"The {what} are integers too large for ONNX to hold exactly. Train on them as text."
        )
    return array


def _encoded(graph: Graph, column: Column, source: Column) -> str:
    """(rows, 1): the column as the tree compares it."""
    cells = column.name
    if column.derived:
        cells = _calendar_part(graph, source, column.derived[1])
    elif column.is_category:
        keys = _as_array(column.categories or [""], f"categories of {column.name!r}", float)
        code = graph.look_up(cells, keys, np.arange(len(keys)), -1)
        cells = graph.op("Gather", np.append(np.arange(len(keys)), np.nan), code)
    elif column.kind == "date":
        cells = graph.op("Floor", cells)
    return graph.op("Unsqueeze", cells, [1])


def _calendar_part(graph: Graph, source: Column, part: CalendarPart) -> str:
    """Arithmetic on whole floats, so that a gap stays NaN."""

    def whole(number: str, divisor: float) -> str:
        return graph.op("Floor", graph.op("Div", number, float(divisor)))

    def remainder(number: str, divisor: float) -> str:
        return graph.op("Sub", number, graph.op("Mul", whole(number, divisor), float(divisor)))

    def leap_days(number: str, short: int, long: int) -> str:
        return graph.op("Sub", whole(number, short), whole(number, long))

    if part == "hour":
        return remainder(whole(source.name, MICROSECONDS_AN_HOUR), 24)
    days = whole(source.name, 1 if source.kind == "date" else MICROSECONDS_A_DAY)
    if part == "weekday":
        return remainder(graph.op("Add", days, 3.0), 7)
    # The calendar repeats every 146,097 days. With years that start on 1 March, a leap day comes last.
    day = remainder(graph.op("Add", days, 719_468.0), 146_097)
    skipped = graph.op("Add", leap_days(day, 1_460, 36_524), whole(day, 146_096))
    year = whole(graph.op("Sub", day, skipped), 365)
    day = graph.op("Sub", day, graph.op("Add", graph.op("Mul", year, 365.0), leap_days(year, 4, 100)))
    since_march = whole(graph.op("Add", graph.op("Mul", day, 5.0), 2.0), 153)
    return remainder(graph.op("Add", since_march, 2.0), 12)


def _branch(graph: Graph, tree: Tree, node: str | Array, value: str) -> str:
    """The branch that each value takes at its node, or BLEND. It is 0 at a leaf."""
    is_gap = graph.op("IsNaN", value)
    limits = np.where(tree.split == Split.THRESHOLD, tree.threshold, np.inf)
    branch = graph.op("Cast", graph.op("Greater", value, graph.op("Gather", limits, node)), to=INT64)
    if (tree.split >= Split.SUBSET).any():
        on_category = graph.op("Gather", tree.split >= Split.SUBSET, node)
        has_code = graph.op("And", on_category, graph.op("Not", is_gap))
        code = graph.op("Cast", graph.op("Where", has_code, value, 0.0), to=INT64)
        key = graph.op("Add", graph.op("Mul", code, tree.n_nodes), node)
        branch = graph.op(
            "Where", on_category, graph.look_up(key, *_category_routes(tree), _UNLISTED), branch
        )
        is_gap = graph.op("Or", is_gap, graph.op("Equal", branch, _UNLISTED))
    return graph.op("Where", is_gap, graph.op("Gather", tree.missing_branch, node), branch)


def _category_routes(tree: Tree) -> tuple[Array, Array]:
    """`code * nodes + node` for each category that a node names, and the branch that it takes."""
    nodes = np.arange(tree.n_nodes)
    sizes = np.array([len(column.categories) for column in tree.schema.columns])[tree.feature]
    n_own = np.where(tree.split == Split.MULTIWAY, sizes, 0)
    own = spans(np.zeros_like(n_own), n_own)
    owners = np.append(np.repeat(nodes, tree.n_listed), np.repeat(nodes, n_own))
    return np.append(tree.listed_code, own) * tree.n_nodes + owners, np.append(tree.listed_branch, own)


def _slots(tree: Tree) -> Array:
    return np.searchsorted(tree.used_features, tree.feature)


def _leaves(graph: Graph, tree: Tree, cells: str) -> str:
    """Each row's leaf. All rows step down together, and a leaf is its own child."""
    step = graph.inner()
    trip, going, node = step.name(), step.name(), step.name()
    value = step.op("GatherElements", cells, step.op("Gather", _slots(tree), node), axis=1)
    first_child = np.where(tree.n_children > 0, tree.first_child, np.arange(tree.n_nodes))
    child = step.op("Add", step.op("Gather", first_child, node), _branch(step, tree, node, value))
    body = step.loop_body((trip, going, node), child)
    rows = graph.op("Concat", graph.op("Shape", cells, end=1), [1], axis=0)
    reached = graph.op("Loop", tree.max_depth, True, graph.op("Expand", 0, rows), body=body)
    return graph.op("Squeeze", reached, [1])


def _blended_values(graph: Graph, tree: Tree, cells: str) -> str:
    """(rows, classes), from a table of each row's share in each node."""
    nodes, parent = np.arange(tree.n_nodes), tree.parent.clip(min=0)
    splits = np.flatnonzero(tree.n_children)
    taken = _branch(graph, tree, splits, graph.op("Gather", cells, _slots(tree)[splits], axis=1))
    taken = graph.op("Gather", taken, np.searchsorted(splits, parent), axis=1)
    is_taken = graph.op("Or", graph.op("Equal", taken, nodes - tree.first_child[parent]), nodes == 0)
    share = graph.op(
        "Where", graph.op("Equal", taken, BLEND), tree.share, graph.op("Cast", is_taken, to=DOUBLE)
    )
    # Each round doubles how many of a node's ancestors are multiplied into its share.
    ancestor = parent
    while ancestor.any():
        share = graph.op("Mul", share, graph.op("Gather", share, ancestor, axis=1))
        ancestor = ancestor[ancestor]
    return graph.op("MatMul", share, np.where(tree.n_children[:, None] == 0, tree.value, 0.0))


def _decide(graph: Graph, tree: Tree, probabilities: str) -> str:
    """As `Tree.decide`."""
    scores = probabilities
    if not tree.predicts_likeliest:
        scores = graph.op("MatMul", probabilities, tree.class_scores(np.eye(len(tree.classes))))
    least = graph.op("Sub", graph.op("ReduceMax", scores, [1]), TIE)
    is_best = graph.op("Cast", graph.op("GreaterOrEqual", scores, least), to=DOUBLE)
    return graph.op("ArgMax", is_best, axis=1, keepdims=0)
