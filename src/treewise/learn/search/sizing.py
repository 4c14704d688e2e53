"""How large a tree should be: the size with the least loss, once its leaves are paid for."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from treewise.arrays import Floats
from treewise.learn.search.objective import Objective

# Twice the leaves must remove this share of the one-leaf tree's loss. For classes the share falls with
# the root of what can be removed at all, as AUC does, so that a faint risk is still ranked.
DOUBLING_SHARE = 0.02
DOUBLING_SHARE_OF_CLASSES = 0.026
# With less noise than this, size is cheaper, so that a pattern with none is fitted whole.
NOISE_OF_NUMBERS, NOISE_OF_CLASSES = 0.5, 0.03
# Beyond this, a tree is too large to read whole, and each doubling costs more than the last.
READABLE_LEAVES = 150
_LEAST_GROWN = 20
# A leaf's price, in units of luck. The teacher's answers are smooth, so a leaf gains little from them by
# luck. From labels it gains more, and the more so the noisier they are.
TAUGHT_CLASSES, TAUGHT_NUMBERS = 0.7, 0.4
LABELLED_CLASSES, LABELLED_BY_NOISE, LABELLED_NUMBERS = 1.5, 10.0, 4.5
# Under a limit on leaves, the user wants about that many, and they pay this share of the price.
BUDGET_DISCOUNT = 0.25


def leaf_price(objective: Objective, noise: float, teacher_share: float, is_budget: bool) -> float:
    if objective.n_classes:
        taught, labelled = TAUGHT_CLASSES, LABELLED_CLASSES + LABELLED_BY_NOISE * noise
    else:
        taught, labelled = TAUGHT_NUMBERS, LABELLED_NUMBERS
    price = objective.luck * (taught * teacher_share + labelled * (1 - teacher_share) ** 2)
    return price * (BUDGET_DISCOUNT if is_budget else 1)


@dataclass(frozen=True)
class Prices:
    root_loss: float  # without the errors
    for_classes: bool
    noise: float
    leaf: float  # what a leaf gains by luck, and loses by being estimated from few rows
    most_leaves: int
    is_budget: bool  # the user gave `most_leaves`, so size itself costs nothing

    def doubling(self, losses: Floats) -> float:
        if self.is_budget:
            return 0.0
        if not self.for_classes:
            return DOUBLING_SHARE * self.root_loss * sqrt(min(self.noise / NOISE_OF_NUMBERS, 1))
        priced = losses + self.leaf * np.arange(len(losses))
        removable = min(priced[0] - priced.min(), self.root_loss)
        removable *= min(self.noise / NOISE_OF_CLASSES, 1)
        return DOUBLING_SHARE_OF_CLASSES * sqrt(removable * self.root_loss)

    def of_sizes(self, losses: Floats) -> Floats:
        leaves = np.arange(1.0, len(losses) + 1)
        prices: Floats = self.leaf * (leaves - 1) + self.doubling(losses) * _doublings(leaves)
        return prices

    def choose(self, losses: Floats) -> int:
        """The number of leaves, from the least loss of each size."""
        return int(np.argmin((losses + self.of_sizes(losses))[: self.most_leaves])) + 1

    def of_another_leaf(self, losses: Floats, leaves: int) -> float:
        """About what a split must gain to have a place in the best tree of this size."""
        if self.is_budget and 2 < leaves <= len(losses):
            return max(self.leaf, float(losses[leaves - 3] - losses[leaves - 1]) / 2)
        return self.leaf + self.doubling(losses) * float(
            np.diff(_doublings(np.array([leaves, leaves + 1.0])))[0]
        )

    def is_past_best(self, losses: Floats) -> bool:
        """Whether a growing tree, with these losses so far, is well beyond the size that would be kept."""
        leaves = self.choose(losses)
        return len(losses) > max(leaves + min(leaves, 24 + leaves // 4) + 2, _LEAST_GROWN)


def _doublings(leaves: Floats) -> Floats:
    """log2 of the leaves. At four times `READABLE_LEAVES` a doubling counts twice, and so on."""
    beyond = np.sqrt(np.maximum(leaves / READABLE_LEAVES, 1)) - 1
    doublings: Floats = np.log2(np.minimum(leaves, READABLE_LEAVES)) + 2 / np.log(2) * beyond
    return doublings
