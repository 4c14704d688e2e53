"""Poisson and absolute-error trees, and monotonic constraints, beside scikit-learn's.

python benchmarks/steering.py speed
python benchmarks/steering.py monotone ../shared/data
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import heading, row, seconds, times

import treewise as tw

CONSTRAINED_COLUMNS = 3
MOST_ROWS = 10_000
LIMITS: dict[str, dict[str, Any]] = {
    "depth 4": {"max_depth": 4},
    "leaves of 20 rows": {"min_samples_leaf": 20},
    "no limit": {},
}


def speed() -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(100_000, 20))
    signal = 0.5 * X[:, 0] + 0.4 * np.sin(2 * X[:, 1]) + 0.3 * X[:, 2] * X[:, 3]
    counts, amounts = random.poisson(np.exp(signal)), random.gamma(2, np.exp(signal))
    heading("100,000 x 20", "Depth", "scikit-learn (s)", "Treewise (s)", "Faster by")
    for name, criterion, y in (
        ("Poisson, counts", "poisson", counts),
        ("Poisson, amounts", "poisson", amounts),
        ("Absolute error", "absolute_error", amounts),
    ):
        for depth in (8, None):
            ours = tw.TreeRegressor("cart", criterion=criterion, max_depth=depth)
            theirs = DecisionTreeRegressor(criterion=criterion, max_depth=depth)
            slow, fast = seconds(partial(theirs.fit, X, y)), seconds(partial(ours.fit, X, y), least=3)
            assert slow and fast
            row(name, depth or "any", slow, fast, times(slow / fast))


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, Any, list[str], bool]]:
    """The suite's tables of two classes or a number, with gaps filled and categories one-hot for both."""
    for name, entry in json.loads((folder / "suite" / "index.json").read_text()).items():
        table = pd.read_csv(folder / "suite" / entry["file"], dtype=dict.fromkeys(entry["categorical"], str))
        table = table.sample(min(len(table), MOST_ROWS), random_state=0)
        y, is_number = table.pop(entry["target"]), entry["task"] == "regression"
        numbers = [column for column in table.select_dtypes("number") if table[column].nunique() > 2]
        if numbers and (is_number or y.nunique() == 2):
            X = pd.get_dummies(table.fillna(table[numbers].median()), dtype=float).fillna(0)
            yield name, X, (y if is_number else y == y.max()).to_numpy(), numbers, is_number


def losses(X: pd.DataFrame, y: Any, numbers: list[str], models: list[Any]) -> list[Any]:
    """For each model, the held-out score with no constraint, and with one on the columns most like y."""
    scores = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        likeness = X.iloc[train][numbers].rank().corrwith(pd.Series(y[train], X.index[train]).rank())
        signs = np.sign(likeness[likeness.abs().nlargest(CONSTRAINED_COLUMNS).index])
        directions = [int(signs.get(column, 0)) for column in X]
        scores.append(
            [
                [
                    model.set_params(monotonic_cst=given)
                    .fit(X.iloc[train], y[train])
                    .score(X.iloc[test], y[test])
                    for given in (None, directions)
                ]
                for model in models
            ]
        )
    return list(100 * np.mean(scores, axis=0))


def monotone(folder: Path) -> None:
    """Points of accuracy or R² that are lost. A negative loss is a gain."""
    names = [f"{learner}, {limit}" for limit in LIMITS for learner in ("scikit-learn", "cart")]
    heading("Table", *names, "auto")
    found = []
    for name, X, y, numbers, is_number in tables(folder):
        ours = tw.TreeRegressor if is_number else tw.TreeClassifier
        theirs = partial(DecisionTreeRegressor if is_number else DecisionTreeClassifier, random_state=0)
        models = [model for limit in LIMITS.values() for model in (theirs(**limit), ours("cart", **limit))]
        found.append(losses(X, y, numbers, [*models, ours()]))
        row(name, *(f"{free - held:.1f}" for free, held in found[-1]))
    row("Mean loss", *(f"{free - held:.2f}" for free, held in np.mean(found, axis=0)))
    row("Mean score, constrained", *(f"{held:.2f}" for _, held in np.mean(found, axis=0)))


if __name__ == "__main__":
    speed() if sys.argv[1] == "speed" else monotone(Path(sys.argv[2]))
