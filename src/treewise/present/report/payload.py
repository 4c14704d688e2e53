"""The tree as the page's script reads it. Work and size follow the arrays, with no loop over nodes."""

import json
from base64 import b64encode
from math import sqrt
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.assess.importance import gain_importances
from treewise.present.diagram import palette
from treewise.present.diagram.cards import MAX_LISTED, Dealer
from treewise.present.diagram.folding import readable_part
from treewise.table.schema import Column, show_value
from treewise.tree import wording
from treewise.tree.nodes import TIE, Tree
from treewise.words import printable_lines

_LARGE = 255
_FIRST_TIPS = 10  # the page has less room than a picture, and can be unfolded


def payload(tree: Tree) -> str:
    """JSON that is safe inside a script element."""
    gains, dealer = gain_importances(tree), Dealer(tree, {})
    nodes, classes = np.nonzero(tree.totals)
    arrays = {
        "split": tree.split,
        "slot": np.searchsorted(tree.used_features, tree.feature),
        "threshold": tree.threshold,
        "nChildren": tree.n_children,
        "missingBranch": tree.missing_branch,
        "nListed": tree.n_listed,
        "listedCode": tree.listed_code,
        "listedBranch": tree.listed_branch,
        "rows": tree.rows,
        "nTotals": np.bincount(nodes, minlength=tree.n_nodes),
        "totalClass": classes,
        "totalAmount": tree.totals[nodes, classes],
    }
    arrays |= {"impurity": tree.impurity} if tree.is_regression else {"label": tree.label}
    arrays |= {} if np.array_equal(tree.weight, tree.rows) else {"weight": tree.weight}
    content = {
        "arrays": {name: _packed(array) for name, array in arrays.items()},
        "columns": [_column(tree.schema.columns[feature], gains[feature]) for feature in tree.used_features],
        "classes": [printable_lines(show_value(label)) for label in tree.classes],
        "shrinkage": tree.shrinkage,
        "costs": None if tree.costs is None else tree.costs.tolist(),
        "tie": TIE,
        "weighted": tree.is_weighted,
        "opened": readable_part(tree, 0, None, _FIRST_TIPS),
        "maxListed": MAX_LISTED,
        "leafPrefix": dealer.leaf_prefix,
        "colours": dealer.colours,
        "other": palette.OTHER,
        "scale": palette.SCALE,
        "range": (dealer.low, dealer.high),
        "spread": sqrt(tree.impurity[0]),
        "decimals": dealer.decimals,
        "legend": dealer.legend(),
    }
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _column(column: Column, gain: float) -> dict[str, Any]:
    return {
        "name": printable_lines(column.name),
        "worded": wording.name_text(column.name),
        "kind": column.kind,
        "gain": gain,
        "values": [wording.value_text(column, code) for code in range(len(column.categories))],
        "numeric": bool(column.categories) and not isinstance(column.categories[0], str | bool),
        "fill": None if column.fill is None else wording.value_text(column, column.fill),
    }


def _packed(array: Array) -> list[str]:
    """A byte for each entry, and a float64 for each that is not a small whole number. Nothing is lost."""
    small = (array >= 0) & (array < _LARGE) & (array == np.floor(array))
    parts = np.where(small, array, np.uint8(_LARGE)).astype(np.uint8), array[~small].astype("<f8")
    return [b64encode(part.tobytes()).decode() for part in parts]
