"""The tree as one SQL expression, or as a query. It stays flat, since engines allow few nested CASEs."""

from collections.abc import Mapping, Sequence

from treewise.arrays import Floats
from treewise.errors import TreewiseError, suggestion
from treewise.export import DIALECTS
from treewise.export.outline import paths
from treewise.export.rules import probability_names
from treewise.export.sql.blend import Blend
from treewise.export.sql.names import Names
from treewise.export.sql.syntax import Syntax, chain
from treewise.tree.nodes import Tree


def to_sql(
    tree: Tree,
    *,
    dialect: str = "sqlite",
    table: str | None = None,
    probabilities: bool = False,
    leaf: bool = False,
    columns: Mapping[str, str] | None = None,
    case: str | None = None,
) -> str:
    """An expression for the prediction, or with `table`, `probabilities` or `leaf` a whole query.

    `columns` gives the database's names for the model's columns. `case` is that of all the other names.
    """
    if dialect not in DIALECTS:
        raise TreewiseError(
            f"There is no SQL dialect {dialect!r}.{suggestion(str(dialect), DIALECTS)} "
            f"Choose from {', '.join(DIALECTS)}."
        )
    if probabilities and not tree.classes:
        raise TreewiseError("A regression tree predicts numbers, so it has no probabilities.")
    names = Names(tree, dialect, columns or {}, case)
    writer = (Blend if tree.blends else _FirstMatch)(tree, Syntax(dialect, names.quoted, tree.schema))
    prediction = writer.label() if tree.classes else writer.average(tree.value[:, 0])
    if table is None and not probabilities and not leaf:
        return prediction
    added = [("prediction", prediction)]
    if probabilities:
        titles = probability_names(tree)
        added += ((titles[at], writer.average(tree.value[:, at])) for at in tree.target.sorted_classes)
    if leaf:
        added.append(("leaf", writer.leaf()))
    wanted, expressions = zip(*added, strict=True)
    listing = ",\n".join(map("{} AS {}".format, expressions, names.added(wanted)))
    return f"SELECT *,\n{listing}\nFROM {names.table('data' if table is None else table)}"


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

    def label(self) -> str:
        labels = [*map(self._syntax.literal, self._tree.classes)]
        return self._case([labels[label] for label in self._tree.label[self._leaves]])

    def average(self, values: Floats) -> str:
        """The entry of `values` for the row's leaf."""
        return self._syntax.as_double(self._case([*map(self._syntax.number, values[self._leaves].tolist())]))

    def leaf(self) -> str:
        return self._case([*map(str, self._leaves)])

    def _case(self, results: Sequence[str]) -> str:
        whens = [*map("  WHEN {} THEN {}".format, self._tests[:-1], results)]
        return "\n".join(["CASE", *whens, f"  ELSE {results[-1]}", "END"]) if whens else results[-1]
