"""SQL for a tree that sends a gap down every branch: a sum over its leaves, each times the row's share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treewise.arrays import Floats
from treewise.errors import TreewiseError
from treewise.export.outline import paths
from treewise.export.sql.syntax import Syntax, chain
from treewise.tree.conditions import Among, Condition, Interval, branch_conditions
from treewise.tree.nodes import SHARE_STEPS, TIE, Tree

# A subtree this low is written in nested brackets, as `share * (subtree)`. SQLite parses few more.
_NESTED_LEVELS = 5
# A branch's factor lists the split's other categories. With more than this, one list serves them all.
_WIDE = 64


class Blend:
    def __init__(self, tree: Tree, syntax: Syntax) -> None:
        self._tree, self._syntax = tree, syntax
        height = np.zeros(tree.n_nodes, np.int64)
        for level in tree.levels[:0:-1]:
            np.maximum.at(height, tree.parent[level], height[level] + 1)
        self._splits = {node: branch_conditions(tree, node) for node in np.flatnonzero(height).tolist()}
        self._tests = {node: [*map(syntax.test, conditions)] for node, conditions in self._splits.items()}
        # For each split that is not nested in its parent: the factors for the whole way to it.
        self._tops = {
            node: [*map(self._factor, conditions)]
            for node, conditions in paths(tree)
            if not node or height[node] > _NESTED_LEVELS
        }

    def label(self) -> str:
        """As `Tree.decide`: the first class whose score is within TIE of the best."""
        tree, syntax = self._tree, self._syntax
        labels, scores = [*map(syntax.literal, tree.classes)], tree.class_scores(tree.value)
        if len(labels) == 1:
            return labels[0]
        if len(labels) == 2:
            lead = self._sum(scores[:, 1] - scores[:, 0])
            return f"CASE WHEN {lead} > {syntax.number(TIE)}\nTHEN {labels[1]} ELSE {labels[0]} END"
        sums = [*map(self._sum, scores.T)]
        if syntax.dialect.let is None:
            return self._best(sums, labels)
        binding, use = syntax.dialect.let_score
        return syntax.dialect.let.format(
            body=self._best([use.format(position) for position in range(len(sums))], labels),
            scores=",\n".join(binding.format(*entry) for entry in enumerate(sums)),
        )

    def _best(self, scores: Sequence[str], labels: Sequence[str]) -> str:
        lines, greatest = ["CASE"], f"{self._syntax.dialect.greatest}("
        for position, label in enumerate(labels[:-1]):
            later = scores[position + 1 :]
            best = f"{greatest}{chain(later, ', ', greatest)})" if len(later) > 1 else later[0]
            lines.append(f"  WHEN {scores[position]} >= {best} - {self._syntax.number(TIE)} THEN {label}")
        return "\n".join([*lines, f"  ELSE {labels[-1]}", "END"])

    def average(self, values: Floats) -> str:
        """The entries of `values` for the row's leaves, each times the row's share in it."""
        total = self._sum(values)
        # PostgreSQL sums these in NUMERIC, which cannot underflow, but refuses to turn 1e-400 into a float.
        return self._syntax.as_double(f"ROUND({total}, 320)" if self._syntax.engine == "postgres" else total)

    def leaf(self) -> str:
        """As `apply`: the leaf that gets most of the row; among equals, the first in reading order.

        Each leaf has a whole number whose high digits are its share, then its place, then its number.
        """
        tree, dialect = self._tree, self._syntax.dialect
        keys: list[str] = []
        for node, conditions in paths(tree):
            if tree.is_leaf(node):
                share = chain([*map(self._factor, conditions)], " * ")
                steps = f"CAST(ROUND({share} * {SHARE_STEPS}, 0) AS {dialect.integer})"
                place = tree.n_leaves - 1 - len(keys)
                keys.append(f"\n  ({steps} * {tree.n_leaves} + {place}) * {tree.n_nodes} + {node}")
        if tree.n_leaves * tree.n_nodes * (SHARE_STEPS + 1) >= 2**63:
            raise TreewiseError("This tree blends too many leaves for SQL to say which gets most of a row.")
        greatest = f"{dialect.greatest}("
        return dialect.remainder.format(f"{greatest}{chain(keys, ',', greatest)})", tree.n_nodes)

    def _sum(self, values: Floats) -> str:
        tree, terms = self._tree, []
        below: dict[int, str] = {}
        for node in reversed(self._splits):
            indent = "\n" + "  " * min(int(tree.depth[node]) + 1, 12)
            branches = zip(self._splits[node], tree.children(node), strict=True)
            nested = [(condition, below.pop(child)) for condition, child in branches if child in below]
            parts = self._leaf_case(node, values) + self._subtrees(nested, indent)
            if not parts:
                continue
            subtree = f"({indent}{chain(parts, indent + '+ ')})"
            if node in self._tops:
                terms.append(chain([*self._tops[node], subtree], " * "))
            else:
                below[node] = subtree
        if len(terms) > 1:
            return "(" + chain(terms[::-1], "\n+ ") + ")"
        return terms[0] if terms else self._syntax.number(0.0)

    def _leaf_case(self, node: int, values: Floats) -> list[str]:
        """What the node's own leaves add, if anything."""
        children = self._tree.children(node)
        own = np.where(self._tree.n_children[children] == 0, values[children], 0.0)
        if not own.any():
            return []
        blended = float(own @ [condition.gap_share for condition in self._splits[node]])
        return [self._case(list(zip(self._tests[node], own.tolist(), strict=True)), blended)]

    def _subtrees(self, nested: list[tuple[Condition, str]], indent: str) -> list[str]:
        """What the subtrees below one split add, given each one's branch and sum."""
        first = nested[0][0] if nested else None
        if not isinstance(first, Among) or len(first.known) <= _WIDE or len(nested) <= 2:
            return [f"{self._factor(condition)} * {subtree}" for condition, subtree in nested]
        parts = [
            f"{self._factor(replace(condition, gap_share=0.0))} * {subtree}" for condition, subtree in nested
        ]
        number = self._syntax.number
        if shares := [
            f"{number(branch.gap_share)} * {subtree}" for branch, subtree in nested if branch.gap_share
        ]:
            is_gap = self._factor(replace(first, codes=(), gap_share=1.0))
            parts.append(f"{is_gap} * ({chain(shares, indent + '+ ')})")
        return parts

    def _factor(self, condition: Condition) -> str:
        """The share of the row that passes."""
        cases = [(self._syntax.test(condition), 1.0)]
        if condition.gap_share and isinstance(condition, Among):
            if others := sorted(condition.known.difference(condition.codes)):
                cases.append((self._syntax.among(condition.column, others), 0.0))
        elif condition.gap_share:
            present = Interval(condition.feature, condition.column, -np.inf, np.inf, 0.0)
            cases.append((self._syntax.test(present), 0.0))
        return self._case(cases, condition.gap_share)

    def _case(self, cases: list[tuple[str, float]], otherwise: float) -> str:
        number = self._syntax.number
        whens = " ".join(f"WHEN {test} THEN {number(result)}" for test, result in cases)
        return f"CASE {whens} ELSE {number(otherwise)} END"
