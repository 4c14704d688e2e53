"""Treewise beside its peers. Prints the tables of docs/speed.md.

python benchmarks/run.py [--data FOLDER] [--only SECTION ...] [--shape TEXT ...]
"""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import accuracy
import learners
import numpy as np
import pandas as pd
import polars as pl
import shapes
from timing import command_seconds, heading, row, seconds, times

import treewise as tw

HERE = Path(__file__).parent
TREEWISE = Path(sys.executable).with_name("treewise")
ours = partial(learners.treewise, n_jobs=None)


def fit(options):
    heading("Table", "Depth", "Treewise, s", "scikit-learn", "Fastest peer")
    for name, make in shapes.shapes(options.data).items():
        if options.shape and not any(text in name for text in options.shape):
            continue
        table = make()
        for depth in (8, None):
            own = seconds(partial(ours, table, depth), least=3)
            plain = seconds(partial(learners.scikit_learn, table, depth))
            best, peer = fastest_peer(table, depth)
            row(name, depth or "any", own, times(plain / own), f"{times(best / own)} {peer}")


def fastest_peer(table, depth):
    """Each runs in a process that is stopped once it is far behind, as some would take all the memory."""
    found = []
    for peer in learners.PEERS:
        patience = 2 * min(found)[0] + 10 if found else None
        with multiprocessing.get_context("spawn").Pool(1) as pool, suppress(multiprocessing.TimeoutError):
            if time := pool.apply_async(time_peer, (peer, table, depth)).get(patience):
                found.append((time, peer))
    return min(found)


def time_peer(peer, table, depth):
    learn = learners.PEERS[peer]
    learn(shapes.numbers(100), 1)  # so that importing it is not timed
    return seconds(partial(learn, table, depth))


def algorithms(options):
    heading("Fit, 100,000 x 20", "Treewise, s", "scikit-learn, unpruned")
    clean, gappy = shapes.numbers(100_000), shapes.changed(shapes.with_gaps)
    for name, table, depth, algorithm, own_criterion, criterion in (
        ("`cart`, entropy, depth 8", clean, 8, "cart", "entropy", "entropy"),
        ("`cart`, entropy", clean, None, "cart", "entropy", "entropy"),
        ("`c45`, against entropy", clean, None, "c45", None, "entropy"),
        ("`c45`, 20% gaps, against entropy", gappy, None, "c45", None, "entropy"),
    ):
        own = seconds(partial(ours, table, depth, algorithm, criterion=own_criterion), least=3)
        row(
            name, own, times(seconds(partial(learners.scikit_learn, table, depth, criterion=criterion)) / own)
        )


def default(options):
    heading("The default's whole fit", "Treewise, s", "Leaves", "scikit-learn", "Which")
    tables = {f"{rows:,} x 20 numbers": shapes.numbers(rows) for rows in (1_000, 3_000, 10_000, 100_000)}
    if options.data:
        tables |= {name: shapes.from_suite(options.data, name) for name in ("credit-g", "splice", "abalone")}
    for name, table in tables.items():
        model, is_large = (
            (tw.TreeRegressor if table.regression else tw.TreeClassifier)(),
            len(table.y) > 50_000,
        )
        other = accuracy.scikit_learn(None, table.regression)
        other = other.estimator.set_params(min_samples_leaf=1) if is_large else other
        coded = pd.get_dummies(pd.DataFrame(table.X)).to_numpy(np.float32)
        own = seconds(partial(model.fit, table.X, table.y), least=3)
        ratio = times(seconds(partial(other.fit, coded, table.y)) / own)
        row(name, own, model.get_n_leaves(), ratio, "one unpruned tree" if is_large else "size tuned")


def predict(options):
    heading("Predict", "Treewise, s", "scikit-learn")
    table, X = shapes.numbers(100_000), shapes.numbers(1_000_000).X
    for depth in (8, None):
        models = [learn(table, depth) for learn in (ours, learners.scikit_learn)]
        for name, rows in (
            ("1,000,000 rows", X),
            ("10,000 rows", X[:10_000]),
            ("1,000,000 in Fortran order", np.asfortranarray(X)),
            ("one row", X[:1]),
        ):
            own, plain = (seconds(partial(model.predict, rows), least=3) for model in models)
            row(f"{models[0].get_n_leaves():,} leaves, {name}", own, times(plain / own))
    penguins = pd.read_csv(HERE.parent / "examples" / "penguins.csv")
    model = tw.TreeClassifier("cart").fit(penguins.drop(columns="Species"), penguins["Species"])
    for name, one in (("dict", penguins.iloc[0].to_dict()), ("pandas frame", penguins[:1])):
        row(f"penguins, one row as a {name}", seconds(partial(model.predict, one)), "")


def resources(options):
    heading("`cart`, 1,000,000 x 20", "Two threads against one", "Peak memory over the input's size")
    table = shapes.numbers(1_000_000)
    for depth in (8, None):
        one, two = (seconds(partial(ours, table, depth, n_jobs=n_jobs), least=5) for n_jobs in (1, 2))
        peak = subprocess.run(
            [sys.executable, HERE / "memory.py", str(depth or 0)], check=True, capture_output=True
        )
        row(f"depth {depth or 'any'}", times(one / two), times(float(peak.stdout)))


def commands(options):
    heading("Command", "Treewise, s", "Against", "Its time, s", "Treewise's time over it")

    def compare(name, own, other_name, other):
        row(name, own, other_name, other, f"{own / other:.2f}")

    numpy = command_seconds([sys.executable, "-c", "import numpy"], 20)
    compare(
        "`import treewise`",
        command_seconds([sys.executable, "-c", "import treewise"], 20),
        "`import numpy`",
        numpy,
    )
    compare("`treewise --help`", command_seconds([TREEWISE, "--help"], 20), "`import numpy`", numpy)
    with tempfile.TemporaryDirectory() as folder:
        penguins, usual = (
            HERE.parent / "examples" / "penguins.csv",
            [sys.executable, HERE / "usual_script.py"],
        )
        both = (
            [TREEWISE, "train", penguins, "--target", "Species"],
            [*usual, penguins, "Species", "--plots"],
        )

        def first_run(command):
            caches = Path(folder, "caches")
            shutil.rmtree(caches, ignore_errors=True)
            empty = dict.fromkeys(("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"), str(caches))
            return command_seconds(command, 1, cwd=folder, env=os.environ | empty)

        own, other = (min(first_run(command) for _ in range(5)) for command in both)
        compare("`train` on penguins, empty caches", own, "the usual script", other)
        own, other = (command_seconds(command, 8, cwd=folder) for command in both)
        compare("`train` on penguins", own, "the usual script", other)

        table, path = shapes.numbers(1_000_000), Path(folder, "large.csv")
        floats = pl.from_pandas(shapes.named(table.X).assign(y=table.y))
        words = {name: np.where(floats[name] > 0, "high", "low") for name in floats.columns[:5]}
        for name, frame in (
            ("whole numbers", floats.select((pl.all() * 10).cast(int))),
            ("five columns of text", floats.with_columns(**words)),
            ("decimals", floats),
        ):
            frame.write_csv(path, float_precision=6)
            own, other = (seconds(partial(read, path), least=9) for read in (tw.read_table, pd.read_csv))
            compare(f"`read_table`, 1,000,000 x 20, {name}", own, "`pandas.read_csv`", other)
        own = command_seconds([TREEWISE, "train", path, "--target", "y"], 2, cwd=folder)
        compare(
            "`train` on that last file",
            own,
            "pandas and scikit-learn",
            command_seconds([*usual, path, "y"], 1, cwd=folder),
        )


def scaling(options):
    sizes = (10_000, 100_000)
    heading("Work on an unpruned tree", *(f"{size:,} rows, s" for size in sizes), "Growth")
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_jobs(shapes.numbers(size), Path(folder)) for size in sizes)
        for name in small:
            before, after = (seconds(lambda job=jobs[name]: [job()], 0.3, 2) for jobs in (small, large))
            row(name, before, after, times(after / before))


def _jobs(table, folder):
    model, X, y = ours(table, None), table.X, table.y
    path = folder / f"{len(y)}.json"
    exports = ("text", "rules", "dict", "dot", "mermaid", "sql", "python", "onnx")
    return {
        "cost-complexity path": model.cost_complexity_pruning_path,
        **{
            f"fit with `prune={method}`": partial(ours, table, None, prune=method)
            for method in ("cv", "pessimistic", "holdout")
        },
        "`steps`": lambda: str(tw.steps(X, y, algorithm="cart")),
        "`compare`": partial(tw.compare, X, y),
        "report": partial(tw.write_report, model, X, y, folder / "report.html"),
        "picture": partial(model.plot, folder / "tree.svg"),
        "save": partial(model.save, path),
        "load": partial(tw.load, path),
        **{f"export `{format}`": partial(model.export, format) for format in exports},
    }


def main():
    sections = {
        section.__name__: section
        for section in (fit, algorithms, default, predict, resources, commands, scaling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds suite/, for adult and letter")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--shape", nargs="+", help="fit only the tables whose names hold this text")
    options = parser.parse_args()
    print(
        ", ".join(
            f"{name} {version(name)}"
            for name in (
                "treewise",
                "numba",
                "numpy",
                "scikit-learn",
                "ydf",
                "lightgbm",
                "xgboost-cpu",
                "pandas",
                "polars",
            )
        )
    )
    ours(shapes.numbers(100_000), None)  # so that the kernels are compiled
    for name in options.only:
        sections[name](options)


if __name__ == "__main__":
    main()
