"""The sections that tell how the tree grew."""

from collections.abc import Iterator, Sequence

from treewise.keywords import option
from treewise.present.document import (
    Bar,
    Block,
    Cell,
    Details,
    Legend,
    Paragraph,
    Row,
    Section,
    Span,
    Subsection,
    Table,
    column_heads,
    remark,
)
from treewise.table.schema import show_value
from treewise.tree.wording import name_text
from treewise.words import figure, listing, plural
from treewise.workflow.steps.arithmetic import MOST_BRANCHES, Arithmetic, count
from treewise.workflow.steps.figures import Candidate, Figures, Node, Tally

_MOST_CLASSES = 10
_CLASS_ROOM = 36
_MOST_CONDITIONS = 6

_VERDICTS = {
    "chosen": "chosen",
    "best": "best",
    "tied": "tied",
    "beaten": "",
    "below_average": "out: gain below average",
    "gains_nothing": "out: gains nothing",
    "one_value": "out: one value here",
    "too_small": "out: branches too small",
    "too_many_branches": "out: more branches than leaves allow",
}
_STOPS = {
    "empty": "no rows, so as its parent",
    "pure": "all its rows agree",
    "max_depth": "the depth limit is reached",
    "too_small": "too few rows to split",
    "no_split": "no column gives a usable split",
    "small_gain": "the best gain is under the least allowed",
    "max_leaf_nodes": "the limit on leaves is reached",
    "not_worth_a_leaf": "no split here earns a place",
}


def path_text(path: Sequence[str]) -> str:
    shown = path if len(path) <= _MOST_CONDITIONS else [path[0], "…", *path[2 - _MOST_CONDITIONS :]]
    return " → ".join(shown) or "all rows"


class Growing:
    def __init__(self, figures: Figures, colours: Sequence[str]) -> None:
        self._figures, self._colours = figures, colours
        self._nodes = {node.node: node for node in figures.nodes}
        names = [name_text(label) for label in figures.classes]
        self._heads, self._key = column_heads(names if len(names) <= _MOST_CLASSES else [], _CLASS_ROOM)
        self._weighted = any(abs(node.weight - node.rows) > 1e-9 * node.rows for node in figures.nodes)

    def introduction(self) -> Section:
        figures = self._figures
        title = f"{name_text(figures.target)}, by {figures.algorithm}"
        parts: list[Block] = [Legend(list(zip(self._colours, self._key, strict=True)))] if self._key else []
        parts += map(remark, [*self._method(), *figures.notes])
        if figures.splits_left_out:
            more = plural(figures.splits_left_out, "more split")
            parts.append(
                Paragraph(f"Not shown: {more}. Give {option('depth')} or {option('node')} to see others.")
            )
        return Section(title, parts, "Worksheet")

    def sections(self) -> Iterator[Section]:
        for node in filter(self._has_section, self._figures.nodes):
            yield Section(
                path_text(node.path), list(self._working(node)), f"Node {node.node}", f"node-{node.node}"
            )

    def _has_section(self, node: Node) -> bool:
        return node is self._figures.nodes[0] or any(one.branches for one in node.candidates)

    def _method(self) -> Iterator[str]:
        figures = self._figures
        candidates = [one for node in figures.nodes for one in node.candidates]
        measure = {"entropy": "entropy, in bits", "gini": "Gini impurity"}.get(figures.criterion, "variance")
        yield f"A split's gain is the fall in {measure}, from a node to the weighted mean of its branches."
        if figures.ranked_by == "search":
            yield (
                "The highest gain need not win. Several splits are each finished into a whole tree, with no "
                "more leaves than the node is given, and the one whose tree saves most wins."
            )
        elif figures.ranked_by == "gain_ratio":
            yield "Among the columns with at least average gain, the highest gain ratio wins."
        else:
            yield "The highest gain wins."
        if any(one.penalty for one in candidates):
            yield "A column with many ways to split can gain by luck, so its gain first pays a penalty."
            if figures.algorithm == "c45" and figures.criterion == "entropy":
                yield "For a number it is log2(thresholds allowed) ÷ rows."
        if figures.algorithm == "c45" and any(one.threshold is not None for one in candidates):
            yield "A threshold is the largest value in the table that does not pass the midpoint."
        if any(one.known for one in candidates):
            yield "A column with gaps is scored on its known rows, and its gain multiplied by their share."
        yield "Figures are rounded only when shown, so a sum may seem out in its last digit."

    def _working(self, node: Node) -> Iterator[Block]:
        sums = Arithmetic.at(self._figures, node)
        yield Paragraph(self._summary(node))
        if node.weight:
            yield sums.impurity(node)
        yield from (self._card(sums, one) for one in node.candidates if one.branches)
        if node.candidates:
            yield self._ranking(sums)
        if node.columns_left_out:
            yield remark(f"Not shown: {plural(node.columns_left_out, 'column')} that did no better.")
        if node.average_gain is not None:
            yield sums.average_gain()
            if apart := [one.column for one in node.candidates if _kept_from_average(one)]:
                yield remark(f"Left out of the average, for having so many values: {_names(apart)}.")
        yield Paragraph(self._verdict(sums), "verdict")
        if node.children:
            yield from self._outcome(sums)

    def _summary(self, node: Node) -> str:
        rows = f"{count(node.rows)} {'row' if node.rows == 1 else 'rows'}"
        rows += f" of weight {count(node.weight)}" if self._weighted else ""
        if node.mean is not None:
            return f"{rows}, with mean {self._mean(node.mean)}."
        present = [
            f"{name_text(label)} in {count(weight)}" for label, weight in node.counts.items() if weight
        ]
        more = f"; and {len(present) - _MOST_CLASSES:,} more classes" if present[_MOST_CLASSES:] else ""
        listed = f" {name_text(self._figures.target)} is {'; '.join(present[:_MOST_CLASSES])}{more}."
        return f"{rows}.{listed if present else ''}"

    def _mean(self, mean: float) -> str:
        return figure(mean, self._figures.nodes[0].impurity ** 0.5)

    def _tally_heads(self, sums: Arithmetic) -> list[str]:
        middle = self._heads if self._figures.classes else ["Mean"]
        return ["", "Weight" if self._weighted else "Rows", *middle, sums.name]

    def _tally_cells(self, sums: Arithmetic, tally: Tally) -> list[Cell]:
        middle = [count(weight) for weight in tally.counts.values()] if self._heads else []
        if not self._figures.classes:
            middle = ["" if tally.mean is None else self._mean(tally.mean)]
        shares = [weight / tally.weight for weight in tally.counts.values() if tally.weight]
        bar = Bar(list(zip(self._colours, shares, strict=False)))
        return [bar, count(tally.weight), *middle, sums.number(tally.impurity) if tally.weight else ""]

    def _card(self, sums: Arithmetic, one: Candidate) -> Subsection:
        header = ["Branch", *self._tally_heads(sums)]
        filled = [branch for branch in one.branches if branch.weight]
        rows = [Row([branch.branch, *self._tally_cells(sums, branch)]) for branch in filled[:MOST_BRANCHES]]
        if one.known:
            gaps = count(sums.node.weight - one.known.weight)
            rows.append(Row(["(missing)", "", gaps, *[""] * (len(header) - 3)], "out"))
        parts: list[Block] = [
            Table(header, rows, "<" + ">" * (len(header) - 1)),
            *_more_branches(len(filled)),
        ]
        parts += [*sums.candidate(one), *_alternatives(sums, one)]
        return Subsection(name_text(one.column), parts, one.verdict == "chosen")

    def _ranking(self, sums: Arithmetic) -> Table:
        candidates = sums.node.candidates
        measures = {
            "Known share": [one.known_share if one.known else None for one in candidates],
            sums.name_after: [one.impurity_after for one in candidates],
            "Gain": [one.gain for one in candidates],
            "Penalty": [one.penalty or None for one in candidates],
            "Split info": [None if one.gain_ratio is None else one.split_info for one in candidates],
            "Gain ratio": [one.gain_ratio for one in candidates],
        }
        columns = {
            "Column": [name_text(one.column) for one in candidates],
            "Threshold": ["" if one.threshold is None else show_value(one.threshold) for one in candidates],
            **{name: list(map(sums.number, values)) for name, values in measures.items()},
            "Leaves": [str(one.leaves or "") for one in candidates],
            "Saving": [f"{one.score:.4f}" if one.leaves else "" for one in candidates],
        }
        columns = {name: cells for name, cells in columns.items() if any(cells)}
        rows = []
        for one, *cells in zip(candidates, *columns.values(), strict=True):
            verdict = _VERDICTS[one.verdict]
            if one.verdict == "gains_nothing" and one.penalty:
                verdict = "out: penalty exceeds gain"
            is_out = verdict.startswith("out")
            rows.append(Row([*cells, verdict], "chosen" if verdict == "chosen" else "out" if is_out else ""))
        return Table([*columns, ""], rows, "<" + ">" * (len(columns) - 1) + "<")

    def _verdict(self, sums: Arithmetic) -> str:
        node = sums.node
        if node.stop:
            return f"A leaf that predicts {self._prediction(node)}: {_STOPS[node.stop]}."
        best = next(one for one in node.candidates if one.verdict == "chosen")
        merit = self._figures.ranked_by.replace("_", " ")
        if merit == "gain" and any(one.penalty for one in node.candidates):
            merit = "gain less penalty"
        at = "" if best.threshold is None else f" at {show_value(best.threshold)}"
        if best.leaves:
            rivals = "no other here saves more" if node.candidates[1:] else "no rival was tried"
            tree = f"its tree of {best.leaves:,} leaves saves {best.score:.4f}"
            return f"Split on {name_text(best.column)}{at}: {tree}, and {rivals}."
        among = " of those still in" if any(one.verdict == "below_average" for one in node.candidates) else ""
        text = f"Split on {name_text(best.column)}{at}: its {merit}, {sums.number(best.score)}, "
        if node.tied_with:
            return f"{text}ties with {_names(node.tied_with)}, and a tie goes to the first column."
        return f"{text}is the highest{among}."

    def _prediction(self, node: Node) -> str:
        return name_text(node.prediction) if self._figures.classes else self._mean(float(node.prediction))

    def _outcome(self, sums: Arithmetic) -> Iterator[Block]:
        best = next(one for one in sums.node.candidates if one.verdict == "chosen")
        if best.known:
            shares = [
                f"{count(one.weight)}/{count(best.known.weight)}" for one in best.branches if one.weight
            ]
            listed = ", ".join(shares[:MOST_BRANCHES])
            yield remark(
                f"Each row with a gap goes down every branch, with these parts of its weight: {listed}."
            )
        children = [self._nodes[child] for child in sums.node.children]
        if len(children) > MOST_BRANCHES:
            children.sort(key=lambda child: not child.weight)
        rows = [
            Row(
                [
                    Span(str(child.node), link=f"node-{child.node}" if self._has_section(child) else ""),
                    child.path[-1],
                    *self._tally_cells(sums, child),
                    self._fate(child),
                ]
            )
            for child in children[:MOST_BRANCHES]
        ]
        heads = self._tally_heads(sums)
        yield Table(["Node", "Branch", *heads, "Then"], rows, "><" + ">" * len(heads) + "<")
        yield from _more_branches(len(children))

    def _fate(self, node: Node) -> str:
        if node.stop is None:
            return f"split on {name_text(node.split)}{'' if node.worked else ' (not shown)'}"
        counts = sorted(node.counts.values())[-2:]
        tie = len(counts) == 2 and counts[0] == counts[1] > 0 and node.prediction == _first_commonest(node)
        return f"predict {self._prediction(node)}: {_STOPS[node.stop]}{'; the classes tie' if tie else ''}"


def _first_commonest(node: Node) -> object:
    return max(node.counts, key=node.counts.__getitem__)


def _kept_from_average(one: Candidate) -> bool:
    return bool(one.branches) and not one.averaged and not (one.verdict == "gains_nothing" and one.penalty)


def _names(columns: Sequence[str]) -> str:
    return listing(list(map(name_text, columns)), _MOST_CLASSES)


def _more_branches(total: int) -> Iterator[Paragraph]:
    if total > MOST_BRANCHES:
        yield remark(f"Not shown: {plural(total - MOST_BRANCHES, 'more branch', 'more branches')}.")


def _alternatives(sums: Arithmetic, one: Candidate) -> Iterator[Details]:
    if len(one.thresholds) > 1:
        title, head, others = f"All {len(one.thresholds)} thresholds", "Threshold", one.thresholds
    elif len(one.one_against_rest) > 2:
        title, head, others = "Each value against the rest", "Value", one.one_against_rest
    else:
        return
    rows = [
        Row([name_text(other.value), "", "too few rows"], "out")
        if other.gain is None
        else Row(
            [name_text(other.value), sums.number(other.impurity_after), sums.number(other.gain)],
            "chosen" if other.value == one.threshold else "",
        )
        for other in others
    ]
    yield Details(title, [Table([head, sums.name_after, "Gain"], rows, "<>>")])
