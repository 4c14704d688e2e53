import json
import random
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from export.samples import CLASSES, expected, random_tree
from tables import mixed_table

import treewise as tw
from treewise.errors import TreewiseError
from treewise.present.formats import export
from treewise.table.calendar import part_column
from treewise.table.encode import Features
from treewise.table.schema import Column, Schema
from treewise.tree import modelfile, predict
from treewise.tree.model import Model, PruningCurve

SAVED = Path(__file__).parent / "saved_models"
CURVE = PruningCurve("error rate", (0.0, 0.5), (3, 1), (0.1, 0.4), (0.2, 0.5), (0.01, 0.02), 0)


def sample(seed=2, **options):
    tree = random_tree(seed, classes=CLASSES[seed], blend=0.3, **options)
    return Model(tree, {"algorithm": "c45", "max_depth": None}, CURVE)


def signed(document):
    """The document's text with a checksum that fits, as someone who knows the format could make it."""
    with suppress(Exception):
        head = {key: value for key, value in document.items() if key not in ("tree", "checksum")}
        document["checksum"] = modelfile.checksum(head, document["tree"])
    return json.dumps(document)


@pytest.mark.parametrize("seed", range(len(CLASSES)))
def test_a_model_comes_back_the_same(tmp_path, seed):
    model = sample(seed)
    modelfile.save_model(model, tmp_path / "model.json")
    loaded = modelfile.load_model(tmp_path / "model.json")
    for name in {"value", *(field.name for field in fields(model.tree))} - {"stored_value"}:
        before, after = getattr(model.tree, name), getattr(loaded.tree, name)
        if name == "schema":
            before, after = (
                [each.columns[at] for at in model.tree.used_features] for each in (before, after)
            )
        if isinstance(before, np.ndarray):
            np.testing.assert_array_equal(after, before, strict=True)
        else:
            assert repr(after) == repr(before)  # repr tells 1 from 1.0 and True
    assert (loaded.settings, loaded.curve) == (model.settings, model.curve)


def test_values_set_by_hand_and_the_whole_schema_are_kept():
    columns = (
        Column("risk", "category", ("low", "high"), ordered=True, gap_share=0.25),
        Column("size", bounds=(-1.5, 4.0)),
        Column("day", "date"),
        part_column("day", "weekday"),
    )
    tree = random_tree(0, columns=columns)
    tree = replace(tree, target=replace(tree.target, positive=1)).with_values([[0.25, 0.75]] * tree.n_nodes)
    loaded = modelfile.loads(modelfile.dumps(Model(tree, {}))).tree
    assert (loaded.schema, loaded.target) == (tree.schema, tree.target)
    assert loaded.collapse(loaded.depth == 1).value[-1].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(("kind", "threshold"), [("time", 9 * 3600e6), ("duration", -1.5)])
def test_times_and_durations_are_kept(kind, threshold):
    tree = tw.TreeClassifier("cart").fit([[0], [1]], [0, 1]).tree_
    tree = replace(tree, schema=Schema((Column("t", kind),)), threshold=np.array([threshold, 0, 0]))
    loaded = modelfile.loads(modelfile.dumps(Model(tree, {}))).tree
    assert (loaded.schema, loaded.threshold[0]) == (tree.schema, threshold)


def test_the_values_of_a_huge_tree_are_worked_out_again(monkeypatch):
    monkeypatch.setattr(modelfile, "_MOST_DERIVED_VALUES", 0)
    text = modelfile.dumps(model := sample())
    assert '"value"' not in text
    np.testing.assert_array_equal(modelfile.loads(text).tree.value, model.tree.value)


def test_an_unknown_setting_is_not_damage(tmp_path):
    modelfile.save_model(replace(sample(), settings={"later": 1, "algorithm": "newer"}), tmp_path / "m.json")
    assert tw.load(tmp_path / "m.json").get_n_leaves() == sample().tree.n_leaves


def test_format_1_settings_ask_for_no_other_pruning():
    document = json.loads((SAVED / "format-1-classes.json").read_text(encoding="utf-8"))
    document["settings"] |= {"confidence": 0.1, "subtree_raising": True, "validation_fraction": 0.25}
    old = modelfile.loads(signed(document))
    assert [name for name, value in old.settings.items() if value is not None] == ["algorithm", "confidence"]
    again = modelfile.loads(modelfile.dumps(old))
    assert (again.settings, again.reading) == (old.settings, {"version": 1})
    np.testing.assert_array_equal(again.tree.value, old.tree.value)


@pytest.mark.parametrize(
    "settings", [{"algorithm": "c45"}, {"algorithm": "cart", "missing": "median"}], ids=str
)
def test_a_column_that_no_split_tests_leaves_no_value(tmp_path, settings):
    X, y = mixed_table(0, 200)
    X = X.with_columns(address=pl.lit("secret street"), salary=pl.lit(987654.0), flag=True, blank=pl.lit(""))
    model = tw.TreeClassifier(max_depth=3, **settings).fit(X, y)
    model.model_ = replace(model.model_, reading={"units": {"salary": "secret coins", "smooth": "kg"}})
    model.save(tmp_path / "m.json")
    text, loaded = (tmp_path / "m.json").read_text(), tw.load(tmp_path / "m.json")
    assert "secret" not in text and "987654" not in text and '"kg"' in text
    for before, after in ((model, loaded), (model.pruned(leaves=3), loaded.pruned(leaves=3))):
        np.testing.assert_array_equal(after.predict_proba(X), before.predict_proba(X))
        np.testing.assert_array_equal(after.predict(X.to_numpy()), before.predict(X))
        assert str(after.explain(X[:5])) == str(before.explain(X[:5]))
        for format in ("text", "rules", "dict", "dot", "mermaid", "sql", "python", "onnx"):
            assert after.export(format) == before.export(format), format


@pytest.mark.parametrize("category", ["secret", 7])
def test_one_leaf_exports_the_same_once_saved(category):
    model = tw.TreeClassifier(categorical_features="all").fit([[category]] * 2, [0, 1]).model_
    data = export(model.tree, "onnx")
    assert b"secret" not in data and data == export(modelfile.loads(modelfile.dumps(model)).tree, "onnx")


def test_a_deep_tree_with_a_broken_name():
    model = sample(splits=3000, chain=True, columns=(Column("half \ud83d"),))
    loaded = modelfile.loads(modelfile.dumps(model).encode()).tree
    assert (loaded.max_depth, loaded.schema) == (3000, model.tree.schema)


@pytest.mark.parametrize("path", sorted(SAVED.glob("format-*.json")), ids=lambda path: path.stem)
def test_saved_files_still_predict_as_they_did(path):
    recorded = json.loads((SAVED / "recorded.json").read_text(encoding="utf-8"))
    table = pl.DataFrame(recorded["rows"], strict=False)
    predictions, _ = expected(modelfile.load_model(path).tree, table)
    assert predictions == pytest.approx(recorded[path.stem])


def test_every_format_version_has_a_saved_file():
    assert all(any(SAVED.glob(f"format-{version + 1}-*.json")) for version in range(modelfile.VERSION))


def test_layout_is_not_content():
    document = json.loads(modelfile.dumps(sample()))
    text = json.dumps(document, indent=4, sort_keys=True).replace("\n", "\r\n")
    assert modelfile.loads(text.encode("utf-8-sig")).tree.n_nodes == sample().tree.n_nodes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "not a Treewise model"),
        (lambda text: "a,b\n1,2\n", "not a Treewise model"),
        (lambda text: b"\x80\x04\x95pickle", "not a Treewise model"),
        (lambda text: "[" * 100_000, "not a Treewise model"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade Treewise"),
        (lambda text: text.replace("the target", "another"), "edited.*checksum"),
        (lambda text: text.replace('"weight": [', '"weight": [1'), "edited.*checksum"),
    ],
)
def test_a_bad_file_gets_a_clear_error(change, message):
    with pytest.raises(TreewiseError, match=message):
        modelfile.loads(change(modelfile.dumps(sample())))


def test_an_absent_file(tmp_path):
    with pytest.raises(TreewiseError, match=r"Cannot read.*absent\.json"):
        modelfile.load_model(tmp_path / "absent.json")


def test_a_cycle_is_refused_behind_a_valid_checksum():
    model = sample(splits=1, columns=(Column("x"),))
    cyclic = replace(model, tree=replace(model.tree, n_children=np.array([0, 2, 0])))
    with pytest.raises(TreewiseError, match="cycle"):
        modelfile.loads(modelfile.dumps(cyclic))


STRAYS = (
    None,
    True,
    "x",
    "",
    [],
    {},
    [1],
    -2,
    -1,
    0,
    1,
    2,
    3,
    4,
    7,
    0.5,
    2**31,
    2**63,
    10**400,
    1e300,
    np.inf,
    np.nan,
)


def mutate(rng, document):
    holder = document["tree"] if rng.random() < 0.5 else document
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9):
            break
        holder = holder[key]
    if rng.random() < 0.1:
        del holder[key]
    elif isinstance(holder, list) and rng.random() < 0.3:
        other = rng.randrange(len(holder))
        holder[key], holder[other] = holder[other], holder[key]
    else:
        holder[key] = rng.choice(STRAYS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", [0, 2, 5])
def test_a_mutated_file_is_refused_or_sound(seed):
    rng, model = random.Random(seed), sample(seed, splits=10)
    text, loaded = modelfile.dumps(model), 0
    for _ in range(500):
        mutate(rng, document := json.loads(text))
        if document != json.loads(text):
            with pytest.raises(TreewiseError):
                modelfile.loads(json.dumps(document))
        try:
            tree = modelfile.loads(signed(document)).tree
        except TreewiseError:
            continue
        loaded += 1
        assert sorted(tree.walk()) == list(range(tree.n_nodes))
        assert export(tree, "rules")
        gaps = Features(tree.schema, 1, np.full((1, len(tree.schema.columns)), np.nan))
        assert np.isfinite(predict.predict_value(tree, gaps)).all()
    assert loaded > 20
