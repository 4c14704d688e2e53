"""Tables for tests: the shared suite, and seeded random ones."""

import json

import numpy as np
import polars as pl


def suite_table(shared, name):
    """(X, y) of a suite entry, read without Treewise's own reader."""
    entry = json.loads((shared / "suite" / "index.json").read_text())[name]
    table = pl.read_csv(shared / "suite" / entry["file"], infer_schema=False)
    text = {*entry["categorical"], *([entry["target"]] if entry["task"] == "classification" else [])}
    table = table.with_columns(pl.col(name).cast(pl.Float64) for name in table.columns if name not in text)
    return table.drop(entry["target"]), table[entry["target"]]


def textbook_table(shared, name):
    """(X, y, the recorded answers) of a textbook table."""
    entry = json.loads((shared / "textbook" / "expected.json").read_text(encoding="utf-8"))["data_sets"][name]
    table = pl.read_csv(shared / "textbook" / entry["file"], infer_schema=False)
    table = table.with_columns(pl.col(entry["numeric"]).cast(pl.Float64))
    return table.drop(entry["target"], entry["id_column"] or "", strict=False), table[entry["target"]], entry


def loans(seed, n_rows, shock=1.0):
    """About 6% are bad. `shock` multiplies the risk of the cheap loans to low incomes."""
    rng = np.random.default_rng(seed)
    X = pl.DataFrame(
        {
            "rate": rng.uniform(3, 25, n_rows).round(2),
            "income": rng.lognormal(10.5, 0.5, n_rows).round(),
            "used": rng.uniform(0, 100, n_rows).round(1),
            "purpose": rng.choice(["car", "home", "business", "card"], n_rows),
        }
    )
    dear, poor = X["rate"].to_numpy() > 18, X["income"].to_numpy() < 25_000
    others = (X["used"] > 80).to_numpy() * 1.0 + (X["purpose"] == "business").to_numpy()
    risk = np.where(poor & ~dear, shock, 1) / (1 + np.exp(4.2 - 1.3 * dear - 0.9 * poor - 1.1 * others))
    return X, pl.Series("status", np.where(rng.random(n_rows) < risk, "bad", "good"))


def mixed_table(seed, n_rows=80, n_classes=2, gaps=0.15):
    """Numbers with and without ties, and categories. `n_classes=0` gives a number as the target."""
    random = np.random.default_rng(seed)
    smooth, tied = random.normal(size=n_rows), random.integers(0, 5, n_rows).astype(float)
    few, more = random.integers(0, 3, n_rows), random.integers(0, 6, n_rows)
    signal = (
        smooth
        + 0.4 * tied
        + random.normal(size=3)[few]
        + random.normal(size=6)[more]
        + random.normal(size=n_rows)
    )
    y = np.argsort(np.argsort(signal)) * n_classes // n_rows if n_classes else signal
    columns = {
        "smooth": smooth.tolist(),
        "few": [f"f{code}" for code in few],
        "tied": tied.tolist(),
        "more": [f"m{code}" for code in more],
        "noise": random.normal(size=n_rows).round(1).tolist(),
    }
    X = pl.DataFrame(
        {
            name: [None if random.random() < gaps else cell for cell in cells]
            for name, cells in columns.items()
        }
    )
    return X, y


def assert_same_tree(first, second):
    for name in (
        "split",
        "feature",
        "threshold",
        "n_children",
        "missing_branch",
        "listed_code",
        "listed_branch",
    ):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)
    np.testing.assert_allclose(first.value, second.value, rtol=1e-9, atol=1e-12)
