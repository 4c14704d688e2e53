"""Sums written out as on a blackboard."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import floor, log10

from rich.cells import cell_len

from treewise.present.document import Formula
from treewise.workflow.steps.figures import Candidate, Estimate, Figures, Node, Tally

MOST_BRANCHES = 30
_MOST_TERMS = 8
_LONGEST_LABEL = 20
_NAMES = {"entropy": "Entropy", "gini": "Gini", "squared_error": "Variance"}
_AFTER = {"entropy": "Entropy after", "gini": "Gini index", "squared_error": "Variance after"}


def count(weight: float) -> str:
    """A number of rows, which sharing or weighting may have made fractional."""
    return f"{weight:.2g}" if 0 < weight < 0.01 else f"{weight:,.3f}".rstrip("0").removesuffix(".")


@dataclass(frozen=True)
class Arithmetic:
    """The sums at one node."""

    figures: Figures
    node: Node
    decimals: int

    @staticmethod
    def at(figures: Figures, node: Node) -> "Arithmetic":
        """With the books' three decimals, or as many as it takes to tell the two best columns apart."""
        decimals = 3
        if not figures.classes and node.impurity:
            decimals = max(4 - floor(log10(node.impurity)), 0)
        scores = [other.score for other in node.candidates if other.verdict == "beaten" and other.score]
        for best in (one.score or 0 for one in node.candidates if one.verdict in ("chosen", "best")):
            if (lead := best - max(scores, default=0)) > 0:
                decimals = min(max(decimals, -floor(log10(lead / 2))), decimals + 5)
        return Arithmetic(figures, node, decimals)

    @property
    def name(self) -> str:
        return _NAMES[self.figures.criterion]

    @property
    def name_after(self) -> str:
        return _AFTER[self.figures.criterion]

    def number(self, value: float | None) -> str:
        if value is None:
            return ""
        return f"{value:.5g}" if self.decimals > 10 or abs(value) >= 1e15 else f"{value:z,.{self.decimals}f}"

    def impurity(self, tally: Tally, name: str = "") -> Formula:
        counts = [weight for weight in tally.counts.values() if weight]
        if self.figures.criterion == "entropy":
            working = _entropy_terms(counts, tally.weight)
        elif self.figures.criterion == "gini":
            working = "1 - " + _joined((f"({_share(part, tally.weight)})²" for part in counts), " - ")
        else:
            squares = self.number(tally.impurity * tally.weight)
            working = f"squared deviations ÷ rows = {squares} ÷ {count(tally.weight)}"
        return Formula(name or self.name, [working, self.number(tally.impurity)])

    def candidate(self, one: Candidate) -> Iterator[Formula]:
        assert one.gain is not None and one.penalty is not None
        number, whole, known = self.number, self.node.weight, one.known or self.node
        branches = [branch for branch in one.branches if branch.weight]
        if one.known:
            yield Formula("Known share", [_share(known.weight, whole), number(one.known_share)])
            yield self.impurity(known, f"{self.name}, known")
        for place, branch in enumerate(branches[:MOST_BRANCHES], 1):
            label = branch.branch if cell_len(branch.branch) <= _LONGEST_LABEL else f"branch {place}"
            yield self.impurity(branch, f"{self.name}, {label}")
        terms = (f"{_share(branch.weight, known.weight)} × {number(branch.impurity)}" for branch in branches)
        yield Formula(self.name_after, [_joined(terms, " + "), number(one.impurity_after)])
        fall = [f"{number(known.impurity)} - {number(one.impurity_after)}"]
        if one.known:
            share = number(one.known_share)
            fall = [f"{share} × ({fall[0]})", f"{share} × {number(one.gain / one.known_share)}"]
        yield Formula("Gain", [*fall, number(one.gain)])
        net = one.gain - one.penalty
        if one.penalty:
            yield Formula("Less penalty", [f"{number(one.gain)} - {number(one.penalty)}", number(net)])
        if one.gain_ratio is not None:
            sizes = [branch.weight for branch in branches] + ([whole - known.weight] if one.known else [])
            yield Formula("Split information", [_entropy_terms(sizes, whole), number(one.split_info)])
            gain = net if self.figures.ranked_by == "gain_ratio" else one.gain
            yield Formula(
                "Gain ratio", [f"{number(gain)} ÷ {number(one.split_info)}", number(one.gain_ratio)]
            )

    def average_gain(self) -> Formula:
        gains = [(one.gain or 0) - (one.penalty or 0) for one in self.node.candidates if one.averaged]
        working = f"({_joined(map(self.number, gains), ' + ')}) ÷ {len(gains)}"
        shown = [working] if len(gains) > 1 and not self.node.columns_left_out else []
        return Formula("Average gain", [*shown, self.number(self.node.average_gain)])


def estimated_errors(name: str, leaves: Sequence[Estimate]) -> Formula:
    """Each leaf's rows times U, the upper limit on its error rate."""
    leaves = [leaf for leaf in leaves if leaf.weight]
    named = (f"{count(leaf.weight)} × U({count(leaf.errors)}, {count(leaf.weight)})" for leaf in leaves)
    worked = (f"{count(leaf.weight)} × {leaf.estimate / leaf.weight:.3f}" for leaf in leaves)
    total = sum(leaf.estimate for leaf in leaves)
    return Formula(name, [_joined(named, " + "), _joined(worked, " + "), f"{total:,.3f}"])


def _share(part: float, whole: float) -> str:
    return f"{count(part)}/{count(whole)}"


def _entropy_terms(parts: Sequence[float], whole: float) -> str:
    shares = (_share(part, whole) for part in parts)
    return "-" + _joined((f"{share} log2({share})" for share in shares), " - ")


def _joined(terms: Iterable[str], sign: str) -> str:
    listed = list(terms)
    return sign.join(listed if len(listed) <= _MOST_TERMS else [*listed[:3], "…", listed[-1]])
