"""The scikit-learn front: TreeClassifier and TreeRegressor."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted, column_or_1d

from treewise.arrays import Array, Floats, Ints
from treewise.cluster import require_dask
from treewise.errors import TreewiseError
from treewise.learn import training
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import PARAMETERS, Settings
from treewise.learn.prune import complexity
from treewise.table.encode import match_categories
from treewise.table.frames import as_array, is_dask, library_of
from treewise.table.labels import encode_target, encode_weights
from treewise.table.schema import Task
from treewise.tree import predict
from treewise.tree.model import Model
from treewise.tree.nodes import Tree

if TYPE_CHECKING:
    from treewise.learn.editing import Editor

_PARAMETER_HELP = "\n\nParameters\n----------\n" + "".join(
    f"{name} : {parameter.accepts.wording or 'see docs/python.md'}\n    {parameter.help}\n"
    for name, parameter in PARAMETERS.items()
)


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]
    model_: Model

    def __init__(
        self,
        algorithm: str = "auto",
        *,
        criterion: str | None = None,
        quantile: float | None = None,
        category_split: str | None = None,
        missing: str | float | None = None,
        prune: str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        min_cases: float | None = None,
        time_limit: float | None = None,
        ccp_alpha: float | None = None,
        cv: Any = None,
        cv_rule: str | None = None,
        confidence: float | None = None,
        subtree_raising: bool | None = None,
        validation_fraction: float | None = None,
        shrinkage: float | None = None,
        class_weight: Any = None,
        costs: Any = None,
        positive: Any = None,
        categorical_features: Any = None,
        ordered: Any = None,
        monotonic_cst: Any = None,
        first_splits: Any = None,
        calendar: bool | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        given = locals()
        for name in PARAMETERS:
            setattr(self, name, given[name])

    def _settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in PARAMETERS})

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        exposure: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
    ) -> Self:
        """Grow and prune a tree.

        Rows with equal `groups`, such as one patient's visits, stay together wherever rows are set aside
        to choose the tree's size. `X_val` and `y_val` give validation rows to "holdout" and "early".
        With an `exposure`, such as years insured, `y` holds counts and the tree predicts their rate.
        """
        if (X_val is None) != (y_val is None) or (
            X_val is None and not (sample_weight_val is exposure_val is None)
        ):
            raise TreewiseError("Give both X_val and y_val, or neither.")
        if is_dask(X):
            X, y, sample_weight, groups, exposure = _held_on_cluster(X, y, sample_weight, groups, exposure)
        if is_dask(X_val):
            X_val, y_val, sample_weight_val = _held_on_cluster(X_val, y_val, sample_weight_val)
        if library_of(y) in ("pandas", "polars") and y.shape[1:] == (1,):
            y = y[y.columns[0]]
        if y is not None and library_of(y) not in ("pandas", "polars", "pyarrow", "dask"):
            y = as_array(y)
            y = column_or_1d(y, warn=True) if y.ndim == 2 else y
        settings = self._settings()
        data = training.training_set(
            X,
            y,
            settings,
            self._task,
            sample_weight,
            None if X_val is None else (X_val, y_val, sample_weight_val),
        )
        data = data.per_unit_of(exposure).divided_by(groups)
        if data.validation is not None:
            data = replace(data, validation=data.validation.per_unit_of(exposure_val))
        labels = data.target.classes
        if len(labels) > max(len(data.y) / 2, 10) and any(isinstance(label, float) for label in labels):
            raise TreewiseError(
                "Unknown label type: the target looks continuous. Use TreeRegressor to predict numbers."
            )
        model = replace(training.train(data, settings).model, reading=getattr(X, "treewise_reading", None))
        self._adopt(model, getattr(y, "dtype", None))
        if labels and isinstance(labels[0], str) and library_of(y) != "dask":
            self._restore_labels(y, data.with_classes(model.tree.target).y)
        return self

    def _adopt(self, model: Model, label_type: Any = None) -> None:
        self.model_ = model
        schema = model.tree.schema.inputs
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        # scikit-learn's metrics take it that the classes are sorted, even where they have their own order.
        if classes := sorted(model.tree.classes):
            as_given = isinstance(label_type, np.dtype) and label_type.kind in "biufUM"
            self.classes_ = np.array(
                classes, label_type if as_given else object if isinstance(classes[0], str) else None
            )

    def _restore_labels(self, y: Any, positions: Ints) -> None:
        """The tree holds dates and other objects as text, but `predict` returns the user's own labels."""
        example = np.empty(len(self.classes_), np.intp)
        example[positions] = np.arange(len(positions))
        example = example[self.tree_.target.sorted_classes]
        self.classes_ = np.asarray(y.gather(example) if library_of(y) == "polars" else y.take(example))

    @property
    def tree_(self) -> Tree:
        """The fitted tree."""
        if "model_" not in vars(self):
            check_is_fitted(self)
        return self.model_.tree

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the tree removes."""
        from treewise.assess.importance import gain_importances

        return gain_importances(self.tree_)

    @property
    def optimality_gap_(self) -> float:
        """For "optimal": how much lower another tree's total training error could be. 0 when proved."""
        if not (proof := self.model_.proof):
            raise AttributeError('Only a tree that algorithm="optimal" found has an optimality_gap_.')
        return proof.gap

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        return self.tree_.max_depth

    def _for_rows(self, answer: Any, X: Any, name: str = "prediction", labels: Any = None) -> Any:
        """Each row's `answer`, looked up in `labels` if given. For a Dask DataFrame the result is lazy."""
        tree = self.tree_
        if is_dask(X):
            require_dask()
            from treewise.cluster.frames import predict_lazily

            return predict_lazily(answer, tree, X, name, labels)
        answers = answer(tree, predict.features_for(tree, X), self.n_jobs)
        return answers if labels is None else labels.take(answers)

    def apply(self, X: Any) -> Ints:
        """Each row's leaf. A row that is shared among branches gets the leaf with most of it."""
        leaves: Ints = self._for_rows(predict.apply, X, "leaf")
        return leaves

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of (rows, nodes), with a 1 at each node on the way to the row's `apply` leaf."""
        from scipy.sparse import csr_matrix

        if is_dask(X):
            raise TreewiseError("decision_path does not run on a cluster. Use apply, or pass X.compute().")
        nodes, starts = self.tree_.paths_to(self.apply(X))
        return csr_matrix((np.ones_like(nodes), nodes, starts), (len(starts) - 1, self.tree_.n_nodes))

    def explain(self, X: Any) -> Any:
        """Each row's path through the tree, in plain words."""
        from treewise.present.explain import explain

        return explain(self.tree_, X)

    def export(self, format: str, **options: Any) -> Any:
        """The tree as "text", "rules", "dict", "dot", "mermaid", "sql", "python" or (as bytes) "onnx"."""
        from treewise.present.formats import export

        return export(self.model_, format, **options)

    def rules(self) -> Any:
        """One if/then rule for each leaf, as a Polars table."""
        from treewise.export.rules import rules_table

        return rules_table(self.tree_)

    def plot(self, path: str | PathLike[str] | None = None, **options: Any) -> Any:
        """Draw the tree into a .svg, .png or .pdf file. The result shows inline in a notebook."""
        from treewise.present.draw.picture import plot_tree

        return plot_tree(self.tree_, path, **options)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `treewise.load` and the command line."""
        from treewise.tree.modelfile import save_model

        check_is_fitted(self)
        save_model(self.model_, path)

    def pruned(self, *, alpha: float | None = None, leaves: int | None = None) -> Self:
        """A copy whose tree is cut back to a cost-complexity alpha, or to at most this many leaves."""
        tree = complexity.prune_to(self.tree_, alpha, leaves)
        return self._with(self.model_.with_tree(tree))

    def _with(self, model: Model) -> Self:
        copy: Self = clone(self)
        copy.__dict__.update(self.__dict__, model_=model)
        return copy

    def _editor(self, X: Any, y: Any, sample_weight: Any, exposure: Any, groups: Any = None) -> "Editor":
        from treewise.learn.editing import Editor

        check_is_fitted(self)
        if is_dask(X):
            raise TreewiseError("Editing does not run on a cluster. Pass X.compute() and y.compute().")
        data = Dataset.of(X, y, self._task, sample_weight).per_unit_of(exposure).divided_by(groups)
        return Editor(self.model_, data, self._settings())

    def candidates(
        self, node: int, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None
    ) -> Any:
        """Each column's best split of the rows that reach `node`, as a Polars table with the best first."""
        from treewise.learn.candidates import as_table

        return as_table(self._editor(X, y, sample_weight, exposure).candidates(node))

    def split(
        self,
        node: int,
        X: Any,
        y: Any,
        column: Any = None,
        at: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Self:
        """A copy in which `node` splits on `column`: at a value, a list of categories, or else its best.

        Without `column`, or with the node's own, `at` moves the cut and keeps the branches below it.
        """
        return self._with(self._editor(X, y, sample_weight, exposure).split(node, column, at))

    def collapse(self, node: int) -> Self:
        """A copy in which `node` is a leaf."""
        from treewise.learn.editing import collapse

        check_is_fitted(self)
        return self._with(collapse(self.model_, node))

    def regrow(
        self,
        node: int,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        groups: Any = None,
    ) -> Self:
        """A copy that is grown and pruned again from `node` down. Splits set by hand stay."""
        return self._with(self._editor(X, y, sample_weight, exposure, groups).regrow(node))

    def refit(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> Self:
        """A copy with the same splits, whose counts and predictions come from these rows."""
        return self._with(self._editor(X, y, sample_weight, exposure).refit())

    def cost_complexity_pruning_path(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Any:
        """`ccp_alphas`, with the `impurities` and `n_leaves` of each one's subtree.

        It is the path of an unpruned tree grown on X and y or, without them, of the fitted tree.
        """
        unpruned = {name: None for name, parameter in PARAMETERS.items() if parameter.methods}
        grown = (
            self if X is None else clone(self).set_params(prune="none", **unpruned).fit(X, y, sample_weight)
        )
        path = complexity.impurity_path(grown.tree_)
        impurities = np.maximum(path.total(complexity.impurity_risk(path.tree), path.alphas), 0.0)
        return Bunch(ccp_alphas=path.alphas, impurities=impurities, n_leaves=path.leaves(path.alphas))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    __doc__ = "A decision tree that predicts a class from numbers, text, dates and gaps." + _PARAMETER_HELP
    _task = "classification"

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class or, with `costs` or `class_weight`, its cheapest."""
        in_tree_order = self.tree_.target.class_ranks
        labels: Array = self._for_rows(predict.predict_encoded, X, labels=self.classes_.take(in_tree_order))
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probabilities, in the order of `classes_`."""
        probabilities: Floats = self._for_rows(predict.sorted_probabilities, X)
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows predicted rightly. Unlike scikit-learn's own, it takes labels of any type."""
        positions = np.asarray(self._for_rows(predict.predict_encoded, X))
        target, codes = encode_target(y, self._task, len(positions))
        actual = np.array(match_categories(target.classes, self.tree_.classes))[codes]
        return float(np.average(positions == actual, weights=encode_weights(sample_weight, len(codes))))

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    __doc__ = "A decision tree that predicts a number from numbers, text, dates and gaps." + _PARAMETER_HELP
    _task = "regression"

    def predict(self, X: Any) -> Floats:
        numbers: Floats = self._for_rows(predict.predict_encoded, X)
        return numbers


def _held_on_cluster(X: Any, *per_row: Any) -> tuple[Any, ...]:
    require_dask()
    from treewise.cluster.frames import hold

    return hold(X, *per_row)


def from_model(model: Model) -> TreeClassifier | TreeRegressor:
    kind = TreeRegressor if model.tree.is_regression else TreeClassifier
    estimator = kind(**{name: value for name, value in model.settings.items() if name in PARAMETERS})
    estimator._adopt(model)
    return estimator


def load(path: str | PathLike[str]) -> TreeClassifier | TreeRegressor:
    """Open a saved model as a fitted estimator."""
    from treewise.tree.modelfile import load_model

    return from_model(load_model(path))


def from_sklearn(tree: Any, feature_names: Any = None) -> TreeClassifier | TreeRegressor:
    """A Treewise model that predicts exactly as a fitted scikit-learn tree does."""
    from treewise.tree.from_sklearn import model_from_sklearn

    return from_model(model_from_sklearn(tree, feature_names))
