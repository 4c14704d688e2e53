"""What the search minimises.

A tree's *loss* is the sum of its leaves' losses and its splits' charges. For classes, a leaf's loss is its
log loss in nats, so that risk is ranked, plus some weight on its errors, so that accuracy counts too. For
numbers it is half its squared error, with the target scaled to a variance of 1.
"""

from dataclasses import dataclass

import numpy as np

from treewise.arrays import Floats
from treewise.learn.search.cuts import TARGETS, WEIGHT

# An error counts as this many nats.
ERROR_WEIGHT = 2.4
# The charges, in units of luck: see `CutScore`.
CATEGORY_CHARGE = 0.3
THRESHOLD_CHARGE = 0.05


@dataclass(frozen=True, eq=False)
class Objective:
    n_classes: int  # 0 for numbers
    costs: Floats | None  # costs[true class, predicted class], scaled so that mistakes average 1
    least_rows: float  # real rows in a leaf
    luck: float  # about what a split that means nothing would gain, doubled

    @property
    def category_charge(self) -> float:
        return CATEGORY_CHARGE * self.luck

    @property
    def threshold_charge(self) -> float:
        return THRESHOLD_CHARGE * self.luck

    def impurity(self, sums: Floats) -> Floats:
        impurity: Floats
        if not self.n_classes:
            # The squares of the targets are the same for every tree, so they are left out.
            impurity = sums[1] * sums[1] / (-2e-9 - 2 * sums[WEIGHT])
        else:
            impurity = _x_log_x(sums[WEIGHT])
            for weight in self.by_class(sums):
                impurity -= _x_log_x(weight)
        return impurity

    def loss(self, sums: Floats) -> Floats:
        if not self.n_classes:
            return self.impurity(sums)
        loss: Floats = self.impurity(sums) + ERROR_WEIGHT * self.errors(sums).min(axis=0)
        return loss

    def errors(self, sums: Floats) -> Floats:
        """(classes, ...): the weight misclassified, or its cost, were each class predicted."""
        weights = np.array(self.by_class(sums))
        errors: Floats = (
            sums[WEIGHT] - weights if self.costs is None else np.einsum("tp,t...->p...", self.costs, weights)
        )
        return errors

    def by_class(self, sums: Floats) -> list[Floats]:
        """Two classes have one target, which is the second's share."""
        return [sums[WEIGHT] - sums[1], sums[1]] if self.n_classes == 2 else list(sums[TARGETS])


def _x_log_x(x: Floats) -> Floats:
    product: Floats = np.log(np.maximum(x, 1e-30)) * x
    return product
