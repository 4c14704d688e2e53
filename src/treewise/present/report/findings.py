"""The report's opening: a few plain sentences, made from the figures."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from treewise.assess.scores import Scores
from treewise.present.diagram.labels import MAX_LISTED
from treewise.present.document import Block, Paragraph, Section, remark
from treewise.present.report.nodes import ReportNodes
from treewise.present.scorecard import positive_title
from treewise.tree import wording
from treewise.tree.loss import AbsoluteError
from treewise.words import figure, percent, plural

_SEGMENTS = 3
# Deeper segments have rules too long for a sentence.
_SEGMENT_DEPTH = 3
# A segment is worth a sentence if it explains at least this much of what the best one does.
_LEAST_SHARE_OF_BEST = 0.1
_FEW_ROWS = 100
_RISKIEST_SHARE = 0.2
_LARGE_DROP = 0.1
_LOW_RECALL = 0.5
_NAMED_CLASSES = 3


def findings(nodes: ReportNodes, scores: Scores, training: Scores | None, n_notes: int) -> Section:
    segments = [_segment(nodes, node, label) for node, label in _telling_segments(nodes)]
    blocks: list[Block] = [Paragraph(_verdict(nodes, scores), "verdict"), *map(Paragraph, segments)]
    if any(f" {wording.FALLBACK_MARK}" in text for text in segments):
        blocks.append(remark(wording.FALLBACK_NOTE))
    blocks += (Paragraph(text, "warning") for text in _cautions(nodes, scores, training, n_notes))
    return Section("What the tree found", blocks, anchor="findings")


def _verdict(nodes: ReportNodes, scores: Scores) -> str:
    target, rows = nodes.tree.target.name, scores.description
    if scores.loss_name and scores.loss_name != AbsoluteError.score_name:
        return (
            f"On {rows}, the error in the tree's {wording.value_word(nodes.tree)} of {target} is "
            f"{figure(scores.loss)} ({scores.loss_name}). The baseline, one fixed guess for every row, "
            f"has {figure(scores.baseline_loss)}."
        )
    if scores.task == "regression":
        return (
            f"On {rows}, the tree's prediction of {target} is out by {figure(scores.mae)} on average. "
            f"The baseline, one fixed guess for every row, is out by {figure(scores.baseline_mae)}."
        )
    told = (
        f"On {rows}, the tree predicts {target} correctly {percent(scores.accuracy)} of the time. "
        f"The baseline, one fixed guess for every row, gets {percent(scores.baseline)}."
    )
    if scores.lead.name == "AUC":
        told = (
            f"On {rows}, the tree ranks rows by their chance of {positive_title(scores)} with an AUC of "
            f"{figure(scores.auc, 1)}, where 0.5 is guessing and 1 is perfect.{_riskiest(scores)}"
        )
    if not isnan(scores.cost):
        told += (
            f" The tree's mistakes cost {figure(scores.cost)} a row, against {figure(scores.baseline_cost)}."
        )
    return told


def _riskiest(scores: Scores) -> str:
    found = scores.ranking.cutoffs()
    if len(shares := found["share_flagged"][:-1]) == 0:
        return ""
    at = np.abs(shares - _RISKIEST_SHARE).argmin()
    flagged, caught = percent(shares[at], 0), percent(found["caught"][at], 0)
    return f" The likeliest {flagged} of the rows hold {caught} of that class."


def _telling_segments(nodes: ReportNodes) -> list[tuple[int, int]]:
    """The nodes whose rows differ most from all rows, and the class that each has most in excess.

    A node counts by its weight times that difference: the squared gap in value, or for a class with
    share p there and q overall, p log(p / q). The second one chosen leans another way, if any does.
    """
    tree = nodes.tree
    is_end = np.where(tree.n_children == 0, tree.depth <= _SEGMENT_DEPTH, tree.depth == _SEGMENT_DEPTH)
    ends = np.intersect1d(np.flatnonzero(is_end & (tree.weight > 0)), nodes.numbers[1:]).astype(np.int64)
    own, overall = tree.own_value[ends], tree.own_value[0]
    if tree.classes:
        excess = own * np.log(np.divide(own, overall, out=np.ones_like(own), where=own > 0))
        leaning = labels = excess.argmax(axis=1)
    else:
        excess, leaning, labels = (own - overall) ** 2, own[:, 0] > overall[0], np.zeros(len(ends), np.int64)
    worth = tree.true_weight[ends] * excess.max(axis=1)
    ranked = [
        at for at in np.argsort(-worth, kind="stable") if worth[at] > _LEAST_SHARE_OF_BEST * worth.max()
    ]
    chosen = [*ranked[:1], *[at for at in ranked if leaning[at] != leaning[ranked[0]]][:1], *ranked]
    return [(int(ends[at]), int(labels[at])) for at in list(dict.fromkeys(chosen))[:_SEGMENTS]]


def _segment(nodes: ReportNodes, node: int, label: int) -> str:
    tree, labels, held_out = nodes.tree, nodes.labels, nodes.held_out
    label, decimals = (label, 0) if tree.target.positive is None else (tree.target.positive, 1)

    def show(value: float) -> str:
        return percent(value, decimals) if tree.classes else labels.number(value)

    own, overall = (show(tree.own_value[at, label]) for at in (node, 0))
    outcome = (
        f"{labels.classes[label]} makes up {own}"
        if tree.classes
        else f"the {wording.value_word(tree)} is {own}"
    )
    rows = plural(tree.rows[node], "training row")
    told = f"Where {nodes.premise(node, ' and ', MAX_LISTED)}: {outcome}, against {overall} overall ({rows}"
    if held_out and held_out.rows[node]:
        observed = show(held_out.observed[node, label])
        observed = f"a mean of {observed}" if tree.loss.is_quantile else observed
        told += f"; {observed} on {plural(held_out.rows[node], 'held-out row')}"
    return f"{told})."


def _cautions(nodes: ReportNodes, scores: Scores, training: Scores | None, n_notes: int) -> Iterator[str]:
    lead = scores.lead
    low, high = map(lead.show, lead.interval)
    if scores.method == "training":
        yield "The tree learned from these same rows. Expect it to do worse on new ones."
    if nodes.tree.n_leaves == 1:
        yield "The tree has no splits, so it gives every row the same prediction."
    elif scores.doubt:
        yield scores.doubt
    if scores.rows < _FEW_ROWS and not isnan(lead.interval[0]):
        yield f"So few rows were scored that the true {lead.name} may be anywhere from {low} to {high}."
    if training and training.lead.name == lead.name and training.lead.value - lead.value > _LARGE_DROP:
        yield "The tree does much better on the rows that it learned from, so its small rules may be chance."
    titles = nodes.labels.classes
    missed = [
        f"{titles[at]} ({percent(scores.recall[at], 0)})"
        for at in np.argsort(scores.recall[: len(titles)], kind="stable")
        if scores.recall[at] < _LOW_RECALL
    ]
    if missed:
        more = (
            f" and {plural(len(missed[_NAMED_CLASSES:]), 'more class', 'more classes')}"
            if missed[_NAMED_CLASSES:]
            else ""
        )
        remedy = " To catch more, flag rows by a cut-off." * (lead.name == "AUC" and nodes.tree.n_leaves > 1)
        yield f"The tree finds under half of the rows of {', '.join(missed[:_NAMED_CLASSES])}{more}.{remedy}"
    if n_notes:
        yield f"See the {'notes' if n_notes > 1 else 'note'} at the end, on how the table was read and used."
