"""`auto` on the suite, with the folds on which the peers were recorded. Usage: accuracy.py DATA_FOLDER"""

import hashlib
import json
import sys
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from shapes import from_suite
from sklearn.model_selection import KFold, StratifiedKFold
from timing import heading, row

import treewise as tw


def cross_validate(table, recorded_folds):
    splitter = (KFold if table.regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    fold_of, scores, leaves = np.empty(len(table.y), int), [], []
    for fold, (train, test) in enumerate(splitter.split(table.X, table.y)):
        model = (tw.TreeRegressor if table.regression else tw.TreeClassifier)().fit(
            table.X.iloc[train], table.y[train]
        )
        scores.append(model.score(table.X.iloc[test], table.y[test]))
        leaves.append(model.get_n_leaves())
        fold_of[test] = fold
    if hashlib.sha1("".join(map(str, fold_of)).encode()).hexdigest()[:12] != recorded_folds:
        raise SystemExit("These are not the folds on which the peers were recorded.")
    return {"score": mean(scores), "leaves": mean(leaves)}


def main(data):
    peers = json.loads((data / "reference" / "peers.json").read_text(encoding="utf-8"))
    for task, summary in peers["summary"].items():
        learners = ["auto", *(name for name in summary if name != "data_sets")]
        results = {name: entry for name, entry in peers["data_sets"].items() if entry["task"] == task}
        heading(f"{task}: score (leaves)", *learners)
        for name, entry in results.items():
            entry["auto"] = cross_validate(from_suite(data, name), entry["folds_sha1"])
            row(
                name,
                *(f"{entry[learner]['score']:.4f} ({entry[learner]['leaves']:.1f})" for learner in learners),
            )
        columns = ([entry[learner] for entry in results.values()] for learner in learners)
        means = [
            (mean(one["score"] for one in column), geometric_mean(one["leaves"] for one in column))
            for column in columns
        ]
        row("mean (geometric mean)", *(f"{score:.4f} ({leaves:.1f})" for score, leaves in means))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
