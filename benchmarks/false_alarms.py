"""How often sound rows get a note on drift, a shift or a moved leaf: train on half a table, check the rest.

Usage: false_alarms.py DATA_FOLDER [HALVINGS]
"""

import json
import sys
import warnings
from collections import Counter
from itertools import product
from pathlib import Path

from timing import heading, row

import treewise as tw
from treewise.assess.outcomes import align_target
from treewise.assess.segments import Placed
from treewise.present.segments import SegmentTable
from treewise.tree.predict import features_for

MOST_ROWS = 6000
ALGORITHMS = ("auto", "c45", "cart")
CHECKED = {"the other half": None, "30 rows": 30, "1 row": 1}


def alarms(model, X, y):
    placed = Placed.of(model.tree_, features_for(model.tree_, X))
    found = SegmentTable.of(model.model_, placed, align_target(model.tree_.target, y, len(y))[1], None, None)
    return {"note": bool(found.notes), "shift": "shift" in found.figures.shift, "moved": found.moved.any()}


def main(folder, halvings=5):
    counts, index = Counter(), json.loads(Path(folder, "suite", "index.json").read_text(encoding="utf-8"))
    for entry in index.values():
        table = tw.read_table(Path(folder, "suite", entry["file"])).drop_nulls(entry["target"])
        table = table.drop(*tw.train(table, entry["target"], algorithm="cart", max_depth=0).left_out)
        kind = tw.TreeRegressor if entry["task"] == "regression" else tw.TreeClassifier
        for seed, algorithm in product(range(int(halvings)), ALGORITHMS):
            rows = table.sample(min(len(table), MOST_ROWS), shuffle=True, seed=seed)
            X, y, half = rows.drop(entry["target"]), rows[entry["target"]], len(rows) // 2
            model = kind(algorithm).fit(X[:half], y[:half])
            for checked, size in CHECKED.items():
                raised = alarms(model, X[half:][:size], y[half:][:size])
                counts.update((algorithm, checked, alarm) for alarm in raised if raised[alarm])
    heading("Algorithm", "Checked on", "Checks", "Column named", "Shift", "Leaf moved")
    for algorithm, checked in product(ALGORITHMS, CHECKED):
        found = (counts[algorithm, checked, alarm] for alarm in ("note", "shift", "moved"))
        row(algorithm, checked, len(index) * int(halvings), *found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
