"""`optimal` beside ConTree (pip install pycontree), on numeric tables. It takes under three minutes.

Usage: optimal.py DATA_FOLDER [DEPTH ...]
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from pycontree import ConTree
from sklearn import datasets
from timing import heading, row, seconds, times

import treewise as tw

# By depth: the most rows of a table, and the seconds that a search may take.
SIZES = {2: (20_000, 5), 3: (2_500, 10), 4: (300, 3)}
# The target is each file's last column. Ages and prices become two classes, at the median.
SUITE = ("iris", "glass", "diabetes", "ionosphere", "segment", "credit-g", "abalone", "california-housing")


def tables(folder):
    for name in SUITE:
        table = pd.read_csv(folder / "suite" / f"{name}.csv").dropna()
        X, y = table.iloc[:, :-1].select_dtypes("number"), table.iloc[:, -1]
        yield name, X.to_numpy(float), pd.factorize(y > y.median() if y.nunique() > 26 else y)[0]
    yield "wine", *datasets.load_wine(return_X_y=True)
    yield "breast-cancer-wisconsin", *datasets.load_breast_cancer(return_X_y=True)
    X, y = datasets.load_digits(return_X_y=True)
    yield "digits, first 500", X[:500], y[:500]
    yield "synthetic", *datasets.make_classification(1000, 10, n_informative=5, flip_y=0.05, random_state=0)


def timed(model, X, y):
    """The seconds that a fit takes, and its errors."""
    return seconds(partial(model.fit, X, y), budget=0.3), int((model.predict(X) != y).sum())


def main(folder, depths):
    warnings.filterwarnings("ignore", "Fitting exceeds time limit")
    every_table = list(tables(folder))
    start = time.perf_counter()
    for _, X, y in every_table[2:5]:  # loads or compiles the kernels
        tw.TreeClassifier("optimal").fit(X, y)
    print(f"Warming up took {time.perf_counter() - start:.1f} s.")
    for depth in depths:
        (most_rows, limit), ratios = SIZES[depth], []
        print(
            f"\nDepth {depth}. A * marks a search that was stopped at {limit} s; it is left out of the mean."
        )
        heading("Table", "Rows", "Columns", "Errors", "ConTree, s", "One thread, s", "Default, s", "Speed")
        for name, X, y in every_table:
            rows = np.sort(np.random.default_rng(0).permutation(len(y))[:most_rows])
            X, y = X[rows], y[rows]
            ours = partial(tw.TreeClassifier, "optimal", max_depth=depth, time_limit=limit)
            peer, peer_errors = timed(ConTree(max_depth=depth, time_limit=limit), X, y)
            alone, _ = timed(ours(n_jobs=1), X, y)
            default, errors = timed(ours(), X, y)
            if max(peer, default) < 0.98 * limit:
                ratios.append(peer / default)
                if errors != peer_errors:
                    raise SystemExit(f"{name}: {errors} errors, but ConTree has {peer_errors}.")
            shown = [f"{spent:.3g}{'*' * (spent >= 0.98 * limit)}" for spent in (peer, alone, default)]
            row(name, *X.shape, errors, *shown, times(peer / default))
        mean, least = times(geometric_mean(ratios)), times(min(ratios))
        print(f"\nOver {len(ratios)} tables: geometric mean {mean}, least {least}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(int, sys.argv[2:])] or SIZES)
