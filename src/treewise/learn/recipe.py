"""Algorithms are settings of one grower. This turns a user's settings into the grower's."""

from dataclasses import dataclass, replace
from math import ceil, inf
from numbers import Integral
from typing import Any

from treewise.engine.grower import Plan
from treewise.engine.layout import Rules
from treewise.errors import TreewiseError
from treewise.settings import Settings
from treewise.table.schema import Target


@dataclass(frozen=True)
class Recipe:
    """An algorithm's choices. Those that share a name with a setting can be overridden by it."""

    criterion: str
    category_split: str
    missing: str | float
    prune: str
    min_cases: float = 0.0
    shrinkage: float | None = 0.0  # None: chosen along with the size
    cv_rule: str = "best"
    placement: str = "midpoint"
    cut_penalty: float = 0.0
    level_penalty: float = 0.0
    always_split_share: float = inf  # of all the weight: see `Rules.always_split_weight`
    release_8: bool = False  # C4.5's scaled minimum for thresholds, and its collapsing


ALGORITHMS = {
    "id3": Recipe("entropy", "multiway", "learn", "none"),
    "c45": Recipe(
        "gain_ratio",
        "multiway",
        "fractional",
        "pessimistic",
        min_cases=2,
        placement="observed",
        cut_penalty=1,
        release_8=True,
    ),
    "cart": Recipe("gini", "subset", "learn", "none"),
    "auto": Recipe(
        "gain_ratio",
        "subset",
        "learn",
        "cv",
        shrinkage=1,
        cv_rule="lean",
        placement="short",
        cut_penalty=0.5,
        level_penalty=1,
        always_split_share=0.1,
    ),
}
_OVERRIDDEN = ("criterion", "category_split", "missing", "prune", "min_cases", "shrinkage", "cv_rule")


def recipe_for(settings: Settings, target: Target) -> Recipe:
    recipe = ALGORITHMS[settings.algorithm]
    if not target.classes:
        prune = "cv" if recipe.prune == "pessimistic" else recipe.prune
        recipe = replace(recipe, criterion="squared_error", prune=prune, release_8=False)
        recipe = replace(recipe, shrinkage=None) if recipe.shrinkage else recipe
    given: dict[str, Any] = {
        name: value for name in _OVERRIDDEN if (value := getattr(settings, name)) is not None
    }
    if settings.ccp_alpha is not None:
        if settings.prune == "cv":
            raise TreewiseError('prune="cv" chooses ccp_alpha itself. Give one or the other.')
        given.setdefault("prune", "none")
    recipe = replace(recipe, **given) if given else recipe
    if (recipe.criterion == "squared_error") == bool(target.classes):
        raise TreewiseError(f"The criterion {recipe.criterion} does not apply to {target.task}.")
    if not target.classes:
        if recipe.prune == "pessimistic":
            raise TreewiseError(
                "Pessimistic pruning counts wrong classes, so it does not apply to regression."
            )
        if settings.class_weight is not None or settings.costs is not None:
            raise TreewiseError("Class weights and costs do not apply to regression.")
    return recipe


def plan_for(
    settings: Settings, recipe: Recipe, target: Target, n_rows: int, weight: float, show_working: bool
) -> Plan:
    gain_ratio = recipe.criterion == "gain_ratio"
    rules = Rules(
        n_classes=len(target.classes) + (len(target.classes) == 1),
        entropy=recipe.criterion in ("entropy", "log_loss", "gain_ratio"),
        gain_ratio=gain_ratio,
        multiway=recipe.category_split == "multiway",
        fractional=recipe.missing == "fractional",
        min_split=_row_count(settings.min_samples_split, n_rows),
        min_leaf=_row_count(settings.min_samples_leaf, n_rows),
        min_weight=float(settings.min_weight_fraction_leaf * weight),
        min_cases=float(recipe.min_cases),
        scale_min_cases=recipe.release_8,
        cut_penalty=float(recipe.cut_penalty),
        level_penalty=float(recipe.level_penalty),
        must_gain=recipe.cut_penalty > 0,
        always_split_weight=recipe.always_split_share * weight,
        every_column=show_working or gain_ratio,
        show_working=show_working,
    )
    max_depth = inf if settings.max_depth is None else int(settings.max_depth)
    return Plan(
        rules, max_depth, settings.max_leaf_nodes, float(settings.min_impurity_decrease), recipe.placement
    )


def _row_count(limit: float, n_rows: int) -> int:
    return min(int(limit), n_rows + 1) if isinstance(limit, Integral) else ceil(limit * n_rows)
