"""scikit-learn's tree on any table, for comparison. Its encoding is learned from the training rows alone."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treewise.arrays import Array
from treewise.assess.outcomes import Predictions
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import Settings
from treewise.table.encode import Features, encode, encode_training
from treewise.table.weights import with_class_weights
from treewise.tree.predict import Forecasts

# A column's commonest categories each get a column of their own. The rest are zero in all of them.
MAX_INDICATORS = 100
_SHARED = (
    "max_depth",
    "max_leaf_nodes",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "random_state",
)
_LARGEST = np.finfo(np.float32).max


class ScikitTree:
    def __init__(self, data: Dataset, settings: Settings) -> None:
        weights = with_class_weights(data.weights, settings.class_weight, data.target, data.y)
        data = replace(data, weights=weights).with_weight()
        features = encode_training(data.X, settings.categorical_features)
        self.schema, self._n_classes = features.schema, len(data.target.classes)
        self._indicated = {
            feature: _commonest(features.column(feature))
            for feature, column in enumerate(self.schema.columns)
            if column.is_category and column.categories
        }
        widths = [len(self._indicated.get(feature, [0])) for feature in range(len(self.schema.columns))]
        self._source = np.repeat(np.arange(len(widths)), widths)
        kind = DecisionTreeClassifier if data.target.classes else DecisionTreeRegressor
        self.estimator = kind(**{name: getattr(settings, name) for name in _SHARED})
        self.estimator.fit(self._matrix(features), data.y, sample_weight=data.weights)

    def predict(self, X: Any) -> Predictions:
        matrix = self._matrix(encode(X, self.schema, range(len(self.schema.columns))))
        if not self._n_classes:
            return Predictions(self.estimator.predict(matrix), None)
        table = np.zeros((self.estimator.tree_.node_count, self._n_classes))
        table[:, self.estimator.classes_] = self.estimator.tree_.value[:, 0]
        return Predictions(
            self.estimator.predict(matrix), Forecasts.joined([Forecasts(table, self.estimator.apply(matrix))])
        )

    @property
    def root(self) -> str | None:
        first = self.estimator.tree_.feature[0]
        return self.schema.names[self._source[first]] if first >= 0 else None

    @property
    def importances(self) -> Array:
        """By the table's own columns."""
        return np.bincount(self._source, self.estimator.feature_importances_)

    def _matrix(self, features: Features) -> Array:
        parts = []
        for feature in range(len(self.schema.columns)):
            column = features.column(feature)[:, None]
            codes = self._indicated.get(feature)
            parts.append(
                column == codes if codes is not None else column.astype(float).clip(-_LARGEST, _LARGEST)
            )
        return np.hstack(parts, dtype=np.float32)


def _commonest(codes: Array) -> Array:
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    return np.sort(np.argsort(-counts, kind="stable")[:MAX_INDICATORS])
