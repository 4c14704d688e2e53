"""The tree as a Python module that needs nothing but Python."""

from collections.abc import Iterable, Iterator
from math import inf

import numpy as np

from treewise.export import python_parts as parts
from treewise.export.outline import Edge, sections
from treewise.table.schema import Column
from treewise.tree import wording
from treewise.tree.conditions import Among, Condition
from treewise.tree.nodes import TIE, Tree

# Python limits nesting, so deeper levels continue in another function.
_LEVELS = 16
# Each `elif` nests too. Every branch returns, so a plain `if` does as well in a wide split.
_MOST_ELIFS = 12
# The kinds that are compared as objects of the datetime module.
_CALENDAR_KINDS = {"date", "datetime", "time"}


def to_python(tree: Tree) -> str:
    """A module with `predict(row)` and, for classes, `predict_proba(row)`."""
    columns = [tree.schema.columns[feature] for feature in tree.used_features]
    kinds = set(map(_read_as, columns))
    head = [parts.DOCSTRING]
    if kinds - {"number", "duration", "category"}:
        head.append("import datetime")
    constants = [f"TARGET = {tree.target.name!r}"]
    if tree.classes:
        constants.append(f"CLASSES = {tree.classes!r}")
    if tree.classes and tree.blends:
        costs = (
            None if tree.predicts_likeliest else (0 - tree.class_scores(np.eye(len(tree.classes)))).T.tolist()
        )
        constants += f"COSTS = {costs!r}  # of predicting each class, by true class", f"TIE = {TIE!r}"
    head.append("\n".join(constants))
    readers = "".join(f"        {column.name!r}: {_reader(column)},\n" for column in columns)
    blocks = [
        "\n\n".join(head),
        parts.PREDICT[tree.target.task, tree.blends],
        *(
            _function(tree, top, section)
            for top, section in sections(tree, _LEVELS, gaps_last=not tree.blends)
        ),
        parts.BLENDED_LEAVES if tree.blends else parts.LEAF,
        f"def _read(row):\n    return {{\n{readers}    }}",
        parts.IS_GAP,
        *dict.fromkeys(function for kind in sorted(kinds) for function in parts.READERS[kind][1]),
    ]
    if listed := [
        f"    {c.name!r}: {_set(c, range(len(c.categories)))}," for c in columns if _read_as(c) == "category"
    ]:
        blocks.append("\n".join(["CATEGORIES = {", *listed, "}"]))
    if tree.classes:
        blocks.append("\n".join(["PROBABILITIES = {  # by leaf", *_probabilities(tree), "}"]))
    return "\n\n\n".join(blocks) + "\n"


def _read_as(column: Column) -> str:
    return column.derived[1] if column.derived else column.kind


def _reader(column: Column) -> str:
    known = f", CATEGORIES[{column.name!r}]" if _read_as(column) == "category" else ""
    return f"{parts.READERS[_read_as(column)][0]}(row[{column.input_name!r}]{known})"


def _function(tree: Tree, top: int, section: list[Edge]) -> str:
    name = f"_node_{top}" if top else "_tree"
    if tree.blends:
        return "\n".join([f"def {name}(x, part0):", *_blending_lines(tree, section)])
    lines = _plain_lines(tree, section) if section else [f"    return {_outcome(tree, top)}"]
    return "\n".join([f"def {name}(x):", *lines])


def _plain_lines(tree: Tree, section: list[Edge]) -> Iterator[str]:
    previous_level = 0
    for node, condition, level, is_last in section:
        indent, is_first = "    " * level, level > previous_level
        if is_last and not is_first:
            yield f"{indent}else:  # {wording.answer(condition, 5)}"
        else:
            keyword = "if" if is_first or tree.n_children[tree.parent[node]] > _MOST_ELIFS else "elif"
            yield f"{indent}{keyword} {'True' if is_last else _test(condition)}:"
        if tree.is_leaf(node) or level == _LEVELS:
            yield f"{indent}    return {_outcome(tree, node)}"
        previous_level = level


def _blending_lines(tree: Tree, section: list[Edge]) -> Iterator[str]:
    previous_level = 0
    for node, condition, level, _ in section:
        indent = "    " * level
        if level > previous_level:
            yield f"{indent}gap{level} = {_gap_test(condition)}"
        share = f"{condition.gap_share!r} if gap{level} else {_test(condition)}"
        yield f"{indent}if part{level} := part{level - 1} * ({share}):"
        if tree.is_leaf(node) or level == _LEVELS:
            yield f"{indent}    yield part{level}, {_outcome(tree, node)}"
        previous_level = level


def _outcome(tree: Tree, node: int) -> str:
    if not tree.is_leaf(node):
        return f"_node_{node}"
    prediction = repr(tree.prediction(node))
    return f"({prediction}, PROBABILITIES[{node}])" if tree.classes else prediction


def _probabilities(tree: Tree) -> Iterator[str]:
    for leaf in np.flatnonzero(tree.n_children == 0):
        value = tree.value[leaf]
        chances = {tree.classes[position]: float(value[position]) for position in value.nonzero()[0]}
        yield f"    {leaf}: {chances!r},"


def _test(condition: Condition) -> str:
    """True for the values that pass; false for a gap, which is NaN among numbers and otherwise None."""
    column, cell = condition.column, f"x[{condition.column.name!r}]"
    if not condition.takes_values:
        return "False"
    if isinstance(condition, Among):
        if len(condition.codes) == 1:
            return f"{cell} == {column.decode(condition.codes[0])!r}"
        return f"{cell} in {_set(column, condition.codes)}"
    if condition.low == -inf and condition.high == inf:
        return f"not {_gap_test(condition)}"
    sign, end = (">", condition.low) if condition.high == inf else ("<=", condition.high)
    if column.kind in _CALENDAR_KINDS:
        return f"{cell} is not None and {cell} {sign} {column.decode(end)!r}"
    return f"{cell} {sign} {end!r}"


def _gap_test(condition: Condition) -> str:
    cell = f"x[{condition.column.name!r}]"
    if isinstance(condition, Among) and len(condition.known) < len(condition.column.categories):
        return f"{cell} not in {_set(condition.column, sorted(condition.known))}"
    return f"_is_gap({cell})"


def _set(column: Column, codes: Iterable[int]) -> str:
    return "{" + ", ".join(repr(column.categories[code]) for code in codes) + "}"
