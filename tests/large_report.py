"""A table whose tree is too large for one screen or one sheet."""

from functools import cache

import numpy as np
import polars as pl

import treewise as tw


@cache
def loans():
    random, rows = np.random.default_rng(0), 1500
    numbers = {f"measure {number}": random.normal(size=rows).round(2) for number in range(12)}
    country, children = random.integers(0, 24, rows), random.integers(0, 6, rows)
    risk = sum(numbers.values()) / 3 + 2 * (country % 2) + children / 2 + random.normal(size=rows) / 2
    columns = {"country": [f"Land {chr(65 + code)}" for code in country], "children": children}
    return pl.DataFrame(numbers | columns | {"bad": (risk > 2.5).astype(int)})


@cache
def trained(leaves=50):
    return tw.train(loans(), target="bad", algorithm="cart", max_leaf_nodes=leaves)


def report(leaves=50):
    return trained(leaves).files["report.html"]


def squeezed(text):
    return "".join(text.split())


# Whether an element lies wholly within the tree's frame.
IN_FRAME = """element => {
  const inner = element.getBoundingClientRect();
  const outer = document.getElementById("viewport").getBoundingClientRect();
  return inner.left >= outer.left && inner.right <= outer.right
    && inner.top >= outer.top && inner.bottom <= outer.bottom;
}"""
