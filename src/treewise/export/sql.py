"""The tree as one SQL expression, or as a query. It stays flat, since engines allow few nested CASEs."""

import re
from collections import Counter
from collections.abc import Sequence

from treewise.arrays import Floats
from treewise.errors import TreewiseError, suggestion
from treewise.export import DIALECTS
from treewise.export.outline import paths
from treewise.export.rules import probability_names
from treewise.export.sql_blend import Blend
from treewise.export.sql_dialects import Syntax, chain
from treewise.tree.nodes import Tree


def to_sql(
    tree: Tree, *, dialect: str = "sqlite", table: str | None = None, probabilities: bool = False
) -> str:
    """An expression for the prediction; with `table` or `probabilities`, a query that adds it to each row."""
    if dialect not in DIALECTS:
        raise TreewiseError(
            f"There is no SQL dialect {dialect!r}.{suggestion(str(dialect), DIALECTS)} "
            f"Choose from {', '.join(DIALECTS)}."
        )
    if probabilities and tree.is_regression:
        raise TreewiseError("A regression tree predicts numbers, so it has no probabilities.")
    syntax = Syntax(dialect)
    _check_names_differ(tree, syntax)
    writer = Blend(tree, syntax) if tree.blends else _FirstMatch(tree, syntax)
    if table is None and not probabilities:
        return writer.prediction()
    added = [("prediction", writer.prediction())]
    if probabilities:
        names = probability_names(tree)
        if dialect == "bigquery":  # it allows little punctuation in a column's name
            names = [re.sub(r"\W", "_", name) for name in names]
        added += zip(names, map(writer.average, tree.value.T), strict=True)
    taken = {name.lower() for name in tree.schema.names}
    columns = ",\n".join(
        f"{sql} AS {syntax.name(name + '_2' * (name.lower() in taken))}" for name, sql in added
    )
    source = ".".join(map(syntax.name, ("data" if table is None else table).split(".")))
    return f"SELECT *,\n{columns}\nFROM {source}"


def _check_names_differ(tree: Tree, syntax: Syntax) -> None:
    if syntax.quirks.folds_case:
        counts = Counter(name.lower() for name in tree.schema.names)
        for name in (tree.schema.names[feature] for feature in tree.used_features):
            if counts[name.lower()] > 1:
                raise TreewiseError(
                    f"{syntax.dialect} cannot tell {name!r} from another column whose name differs only in "
                    "case. Rename one and train again."
                )


class _FirstMatch:
    """A WHEN for each leaf. A gap passes no test, so it falls through to the branch that takes gaps."""

    def __init__(self, tree: Tree, syntax: Syntax) -> None:
        self._tree, self._syntax = tree, syntax
        self._leaves, self._tests = [], []
        # Conditions are shared down the tree, so each is written once. Keeping it keeps its id its own.
        written: dict[int, tuple[str, object]] = {}
        for node, conditions in paths(tree, first_match=True):
            if tree.is_leaf(node) and all(condition.takes_values for condition in conditions):
                written |= {id(c): (syntax.test(c), c) for c in conditions if id(c) not in written}
                self._leaves.append(node)
                self._tests.append(chain([written[id(condition)][0] for condition in conditions], " AND "))

    def prediction(self) -> str:
        if self._tree.is_regression:
            return self.average(self._tree.value[:, 0])
        labels = [self._syntax.literal(label) for label in self._tree.classes]
        return self._case([labels[label] for label in self._tree.label[self._leaves]])

    def average(self, values: Floats) -> str:
        """The entry of `values` for the row's leaf."""
        return self._syntax.as_double(self._case([*map(self._syntax.number, values[self._leaves].tolist())]))

    def _case(self, results: Sequence[str]) -> str:
        whens = [
            f"  WHEN {test} THEN {result}" for test, result in zip(self._tests[:-1], results, strict=False)
        ]
        return "\n".join(["CASE", *whens, f"  ELSE {results[-1]}", "END"]) if whens else results[-1]
