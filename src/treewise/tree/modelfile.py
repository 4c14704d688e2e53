"""The model file: versioned JSON, described in docs/model-file.md. Loading it runs no code."""

import hashlib
import json
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from treewise.arrays import Array
from treewise.errors import TreewiseError
from treewise.output import write_atomic
from treewise.table.schema import CalendarPart, Column, Kind, Schema, Target, Value
from treewise.tree.integrity import Damage, check_curve, check_tree, require
from treewise.tree.loss import LOSSES, Loss
from treewise.tree.model import Model, Proof, PruningCurve, model_of
from treewise.tree.nodes import Tree

FORMAT = "treewise-model"
VERSION = 2

_WHOLE_ARRAYS = (
    "split",
    "feature",
    "n_children",
    "missing_branch",
    "n_listed",
    "listed_code",
    "listed_branch",
)
_ARRAYS = (*_WHOLE_ARRAYS, "threshold", "rows", "weight", "totals", "impurity")
# Optional arrays of a yes or no for each node, and the fields of Tree that hold them.
_MARKS = {"gaps_seen": "stored_gaps", "by_hand": "stored_by_hand"}
# Beyond this many numbers, values that follow from the statistics are not written out as well.
_MOST_DERIVED_VALUES = 1_000_000
_NULL = type(None)
_NUMBER = (int, float)


def save_model(model: Model, path: str | PathLike[str]) -> None:
    write_atomic(Path(path), dumps(model))


def load_model(path: str | PathLike[str]) -> Model:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise TreewiseError(f"Cannot read the model file {path}: {error.strerror}.") from None
    return loads(data, str(path))


def dumps(model: Model) -> str:
    """The file's text, with a line for each column and each array."""
    model = model_of(model)
    tree = model.tree
    tested = {tree.schema.names[feature] for feature in tree.used_features}
    head = {
        "format": FORMAT,
        "version": VERSION,
        "target": asdict(tree.target),
        "named": tree.schema.named,
        "columns": [_column_entry(column, column.name in tested) for column in tree.schema.columns],
        "settings": _settings_entry(model.settings, {*tested, tree.target.name}),
        "loss": {"name": tree.loss.name, **asdict(tree.loss)},
        "shrinkage": float(tree.shrinkage),
        "prior": float(tree.prior),
        "costs": None if tree.costs is None else tree.costs.ravel().tolist(),
        "class_weights": None if tree.class_weights is None else tree.class_weights.tolist(),
        "curve": model.curve and asdict(model.curve),
        "proof": model.proof and asdict(model.proof),
        "why_one_leaf": model.why_one_leaf,
        "reading": model.reading and _reading_entry(model.reading, tree),
    }
    # The checksum is of what a reader will see, where every key has become text.
    head = json.loads(_json(head))
    arrays = {name: getattr(tree, name).ravel() for name in _ARRAYS}
    if tree.stored_value is not None or tree.totals.size <= _MOST_DERIVED_VALUES:
        arrays["value"] = tree.value.ravel()
    for name, field in _MARKS.items():
        if (marks := getattr(tree, field)) is not None:
            arrays[name] = marks.astype(float)
    members = {key: _json(value) for key, value in head.items()}
    members["columns"] = "[\n  " + ",\n  ".join(map(_json, head["columns"])) + "\n ]"
    members["tree"] = (
        "{\n" + ",\n".join(f'  "{name}": {_array_json(arrays[name])}' for name in arrays) + "\n }"
    )
    members["checksum"] = _json(checksum(head, arrays))
    text = "{\n" + ",\n".join(f' "{key}": {value}' for key, value in members.items()) + "\n}\n"
    return text.encode(errors="backslashreplace").decode()  # a lone surrogate becomes its JSON escape


def _column_entry(column: Column, is_tested: bool) -> dict[str, Any]:
    """Files get sent to other people, so a column that no split tests keeps only its name and kind."""
    entry: dict[str, Any] = {"name": column.name, "kind": column.kind}
    for field in fields(column) if is_tested else ():
        if (value := getattr(column, field.name)) != field.default:
            entry[field.name] = value
    entry |= {name: value for name in ("derived", "ordered", "direction") if (value := getattr(column, name))}
    if column.is_category and not (is_tested or column.is_text):
        entry["had_number_categories"] = True  # ONNX gives every column an input of its type
    return entry


def _settings_entry(settings: dict[str, Any], shown: set[str]) -> dict[str, Any]:
    """An order lists a column's values, so that of an untested column is left out."""
    if not (orders := settings.get("ordered")):
        return settings
    return settings | {"ordered": {name: orders[name] for name in orders if name in shown} or None}


def _reading_entry(reading: dict[str, Any], tree: Tree) -> dict[str, Any]:
    """What it holds by column may quote cells, so only the columns that prediction reads are kept."""
    kept = {tree.target.name, *(tree.schema.names[feature] for feature in tree.used_inputs)}
    return {
        key: {name: value[name] for name in value if name in kept} if isinstance(value, dict) else value
        for key, value in reading.items()
    }


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _array_json(array: Array) -> str:
    is_whole = ((array == np.rint(array)) & (np.abs(array) < 2.0**53)).all()
    return _json((array.astype(np.int64) if is_whole else array).tolist())


def checksum(head: dict[str, Any], arrays: dict[str, Array]) -> str:
    """A digest of the content, whatever the whitespace and the order of the keys."""
    digest = hashlib.sha256(json.dumps(head, sort_keys=True, separators=(",", ":")).encode())
    for name in sorted(arrays):
        digest.update(f"{name}:{len(arrays[name])}:".encode())
        digest.update((np.asarray(arrays[name], "<f8") + 0.0).tobytes())  # adding 0 turns -0 into 0
    return f"sha256:{digest.hexdigest()}"


def loads(data: str | bytes, source: str = "This") -> Model:
    """The model in a file's content. `source` names the file in messages."""
    document = _parse(data, source)
    try:
        version = _member(document, "version", int)
        if version > VERSION:
            raise TreewiseError(
                f"{source} is in model format {version}, and this Treewise reads up to format {VERSION}. "
                "Upgrade Treewise to load it."
            )
        require(version > 0, f"there is no format {version}")
        nodes = _member(document, "tree", dict)
        require(nodes.keys() - {"value", *_MARKS} == set(_ARRAYS), "'tree' does not have the expected arrays")
        arrays = {name: _numbers(nodes, name, whole=name in _WHOLE_ARRAYS) for name in nodes}
        head = {key: value for key, value in document.items() if key not in ("tree", "checksum")}
        require(document.get("checksum") == checksum(head, arrays), "its content does not match its checksum")
        head = _from_format_1(head) if version == 1 else head
        reading = _member(head, "reading", dict, _NULL)
        tree, settings = _tree(head, arrays), _member(head, "settings", dict)
        # Format 1 kept no true rates under class weights, so such a tree has none to show.
        if version == 1 and settings.get("class_weight") is None:
            tree = tree.with_positive()
        why = _member({"why_one_leaf": None} | head, "why_one_leaf", str, _NULL)
        return Model(tree, settings, _curve(head), reading, _proof(head), why)
    except (Damage, OverflowError, RecursionError) as error:
        raise TreewiseError(
            f"{source} has been edited or damaged: {error}. Use the original file, or train the model again."
        ) from None


def _parse(data: str | bytes, source: str) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        document = None
        if FORMAT in str(data[:100]):
            raise TreewiseError(
                f"{source} is cut short or damaged: it is not complete JSON. Copy or save the model again."
            ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise TreewiseError(
            f"{source} is not a Treewise model file. Use one that `treewise train` or `save` wrote."
        )
    return document


def _from_format_1(head: dict[str, Any]) -> dict[str, Any]:
    # Format 1 wrote these defaults out. As given settings they would switch on their pruning methods.
    usual = {"confidence": 0.25, "subtree_raising": True, "validation_fraction": 0.25}
    settings = _member(head, "settings", dict)
    return head | {
        "loss": {"name": _member(head, "criterion", str)},
        "settings": settings | {name: None for name in usual if settings.get(name) == usual[name]},
        # The version tells the reader to take later files as it did when the model was trained.
        "reading": (_optional(head, "reading", dict) or {}) | {"version": 1},
    }


def _optional(holder: dict[str, Any], key: str, *types: type) -> Any:
    return _member(holder, key, *types, _NULL) if key in holder else None


def _member(holder: Any, key: str, *types: type) -> Any:
    require(type(holder) is dict and key in holder, f"{key!r} is absent")
    require(type(holder[key]) in types, f"{key!r} has the wrong type")
    return holder[key]


def _numbers(holder: Any, key: str, whole: bool = False) -> Array:
    items = _member(holder, key, list)
    require(set(map(type, items)) <= ({int} if whole else {int, float}), f"{key!r} holds the wrong type")
    return np.array(items, np.int64 if whole else np.float64)


def _values(holder: Any, key: str) -> tuple[Value, ...]:
    items = _member(holder, key, list)
    types = set(map(type, items))
    require(
        types <= {int, float} or types in ({str}, {bool}), f"{key!r} is not all text, numbers or booleans"
    )
    return tuple(items)


def _column(entry: Any) -> Column:
    name, kind = _member(entry, "name", str), _member(entry, "kind", str)
    require(kind in get_args(Kind), "a column is of an unknown kind")
    found: dict[str, Any] = {"categories": _values(entry, "categories") if "categories" in entry else ()}
    for field in fields(Column):
        if field.default is False:
            found[field.name] = bool(_optional(entry, field.name, bool))
    for key in ("fill", "gap_share"):
        found[key] = None if (number := _optional(entry, key, *_NUMBER)) is None else float(number)
    found["direction"] = _optional(entry, "direction", int) or 0
    require(abs(found["direction"]) <= 1, "a column's direction is not 1 or -1")
    if _optional(entry, "bounds", list) is not None:
        found["bounds"] = tuple(_numbers(entry, "bounds").tolist())
    if (derived := _optional(entry, "derived", list)) is not None:
        is_pair = list(map(type, derived)) == [str, str]
        require(is_pair and derived[1] in get_args(CalendarPart), "a column is derived in an unknown way")
        found["derived"] = tuple(derived)
    return Column(name, kind, **found)


def _loss(entry: dict[str, Any]) -> Loss:
    require(_member(entry, "name", str) in LOSSES, "the loss is unknown")
    loss = LOSSES[entry["name"]]
    return replace(loss, **{field.name: _member(entry, field.name, *_NUMBER) for field in fields(loss)})


def _tree(head: dict[str, Any], arrays: dict[str, Array]) -> Tree:
    about_target = _member(head, "target", dict)
    name, positive = _member(about_target, "name", str), _optional(about_target, "positive", int)
    target = Target(
        name, _values(about_target, "classes"), positive, _optional(about_target, "exposure", str)
    )
    width, costs = max(len(target.classes), 1), None
    for name in arrays.keys() & {"totals", "value"}:
        require(len(arrays[name]) == len(arrays["split"]) * width, f"{name!r} has the wrong length")
        arrays[name] = arrays[name].reshape(-1, width)
    if _member(head, "costs", list, _NULL) is not None:
        require(target.classes and len(head["costs"]) == width**2, "'costs' has the wrong length")
        costs = _numbers(head, "costs").reshape(width, width)
    for name in arrays.keys() & _MARKS:
        require(len(arrays[name]) == len(arrays["split"]), f"{name!r} has the wrong length")
        arrays[_MARKS[name]] = arrays.pop(name) > 0
    tree = Tree(
        schema=Schema(tuple(map(_column, _member(head, "columns", list))), _member(head, "named", bool)),
        target=target,
        loss=_loss(_member(head, "loss", dict)),
        shrinkage=float(_member(head, "shrinkage", *_NUMBER)),
        prior=float(_member({"prior": 0} | head, "prior", *_NUMBER)),
        costs=costs,
        class_weights=_numbers(head, "class_weights") if _optional(head, "class_weights", list) else None,
        stored_value=arrays.pop("value", None),
        **arrays,
    )
    check_tree(tree)
    return tree


def _proof(head: dict[str, Any]) -> Proof | None:
    if head.get("proof") is None:
        return None
    entry = _member(head, "proof", dict)
    limits = [_member(entry, key, int) for key in ("max_depth", "max_leaves", "min_leaf")]
    alpha, gap = (float(_member(entry, key, *_NUMBER)) for key in ("alpha", "gap"))
    names = tuple(map(str, _member(entry, "partly_covered", list)))
    return Proof(limits[0], limits[1], limits[2], alpha, names, gap, _member(entry, "stopped", bool))


def _curve(head: dict[str, Any]) -> PruningCurve | None:
    if (entry := _member(head, "curve", dict, _NULL)) is None:
        return None
    series = {
        key: tuple(_numbers(entry, key, whole=key == "leaves").tolist())
        for key in ("alphas", "leaves", "training_error", "validation_error", "standard_error")
    }
    curve = PruningCurve(_member(entry, "measure", str), chosen=_member(entry, "chosen", int), **series)
    check_curve(curve)
    return curve
