"""What the page's script is sent: arrays to route a typed row through the whole tree, and words to show."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from treewise.arrays import Array
from treewise.present.diagram import palette
from treewise.present.report.nodes import Measure, ReportNodes
from treewise.present.report.typed import field_of, typing_rules
from treewise.tree.model import Model
from treewise.tree.nodes import TIE, Tree

_LARGE = 255
_LISTED_CLASSES = 4


def payload(model: Model, nodes: ReportNodes, splits: Mapping[int, Any]) -> Markup:
    """JSON that is safe inside a script element. `splits` has more to say of some nodes."""
    tree, labels = nodes.tree, nodes.labels
    leaf, position = np.nonzero(_values_sent(tree))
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
        "label": tree.label,
        "nValues": np.bincount(leaf, minlength=tree.n_nodes),
        "valueClass": position,
        "valueAmount": tree.value[leaf, position],
    } | ({"share": tree.share} if tree.blends else {})
    needs_scoring = tree.blends and not tree.predicts_likeliest
    content = {
        "columns": [field_of(model, feature) for feature in tree.used_features],
        "typing": typing_rules(model),
        "classes": labels.classes,
        "colours": labels.colours,
        "other": palette.OTHER,
        "decimals": labels.decimals,
        "scoring": tree.class_scores(np.eye(len(tree.classes))).tolist() if needs_scoring else None,
        "tie": TIE,
        "listedClasses": _LISTED_CLASSES,
        "numbers": nodes.numbers,
        "words": [nodes.worded(node) | splits.get(node, {}) for node in nodes.numbers],
        "measures": [_ranked(measure, nodes.numbers) for measure in nodes.measures],
        "arrays": {name: _packed(array) for name, array in arrays.items()},
    }
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


def _values_sent(tree: Tree) -> Array:
    """Which entries of `tree.value` the form needs: a leaf's likeliest classes, or all if leaves blend."""
    needed: Array = (tree.value != 0) & (tree.n_children == 0)[:, None]
    if len(tree.classes) > _LISTED_CLASSES and not tree.blends:
        needed &= tree.value >= np.partition(tree.value, -_LISTED_CLASSES)[:, [-_LISTED_CLASSES]]
    return needed


def _ranked(measure: Measure, nodes: list[int]) -> dict[str, Any]:
    """A measure's distinct values in words, and each node's rank among them, by which rules are sorted."""
    values, ranks = np.unique(np.nan_to_num(measure.values[nodes], nan=-np.inf), return_inverse=True)
    texts = [measure.text(np.nan if value == -np.inf else value) for value in values.tolist()]
    return {"name": measure.name, "meaning": measure.meaning, "texts": texts, "ranks": ranks.tolist()}


def _packed(array: Array) -> list[str]:
    """A byte for each entry, and a float64 for each that is not a small whole number. Nothing is lost."""
    small = (array >= 0) & (array < _LARGE) & (array == np.floor(array))
    parts = np.where(small, array, np.uint8(_LARGE)).astype(np.uint8), array[~small].astype("<f8")
    return [b64encode(part.tobytes()).decode() for part in parts]
