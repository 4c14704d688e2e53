"""The sections that tell how the tree was pruned, or its size chosen."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

from treewise.learn.prune.raising import MARGIN
from treewise.present.document import (
    Block,
    Paragraph,
    Row,
    Section,
    Subsection,
    Table,
    remark,
)
from treewise.tree.model import PruningCurve
from treewise.tree.wording import name_text
from treewise.words import figure, plural
from treewise.workflow.steps.arithmetic import count, estimated_errors
from treewise.workflow.steps.figures import Decision, PruningStep, Size
from treewise.workflow.steps.growing import path_text

_CURVE_REACH = 6
_CHOICES = {"as_leaf": "As a leaf", "as_split": "As a split", "as_raised": "Raised"}
_METHODS = {
    "collapse": ("Collapsing", "From the top down, a subtree is cut if it is no better than a leaf."),
    "pessimistic": (
        "Pessimistic pruning",
        "From the bottom up, a subtree is weighed against a leaf, and against its heaviest branch raised "
        "into its place. A leaf's estimate is the upper confidence limit on its training errors. The simpler "
        f"tree wins if it is within {MARGIN} of the best.",
    ),
    "reduced-error": (
        "Reduced-error pruning",
        "From the bottom up, a subtree is cut if a leaf does strictly better on the validation rows.",
    ),
    "pre-pruning": (
        "Pre-pruning",
        "From the top down, a split is kept only if it does strictly better on the validation rows.",
    ),
    "cost-complexity": (
        "Cost-complexity pruning",
        "A split is cut if its worth is no more than alpha, the price of a leaf.",
    ),
}


def pruning_section(step: PruningStep) -> Section:
    title, rule = _METHODS[step.method]
    parts: list[Block] = [remark(rule)]
    if step.curve and step.curve.validation_error:
        parts += _curve(step.curve)
    if step.decisions and step.confidence:
        parts += [remark(_upper_limit(step.confidence)), *map(_working, step.decisions)]
    if step.decisions:
        lead = "Worth is the" if step.method == "cost-complexity" else "The figures are"
        parts += [Paragraph(f"{lead} {step.measure}."), _decisions(step)]
    if step.decisions_left_out:
        parts.append(remark(f"Not shown: {plural(step.decisions_left_out, 'decision')} at other nodes."))
    before, after = (plural(size, "leaf", "leaves") for size in (step.leaves_before, step.leaves_after))
    parts.append(
        Paragraph(
            f"Nothing is cut: {before}." if before == after else f"From {before} to {after}.", "verdict"
        )
    )
    return Section(title, parts, "Pruning")


def sizes_section(sizes: Sequence[Size]) -> Section:
    rule = (
        "Each size's best tree saves some loss, and pays a price for its leaves. The one with most left "
        "wins, among the sizes that any limit and the held-out rows allow."
    )
    rows = [
        Row(
            [
                f"{size.leaves:,}",
                *(f"{amount:.4f}" for amount in (size.saving, size.price, size.saving - size.price)),
                "chosen" * size.chosen,
            ],
            "chosen" if size.chosen else "",
        )
        for size in sizes
    ]
    table = Table(["Leaves", "Saving", "Price", "Left", ""], rows, ">>>><")
    return Section("How many leaves", [remark(rule), table], "Size")


def _upper_limit(confidence: float) -> str:
    return (
        "U(E, N) is the upper limit on the error rate of a leaf with E errors in N rows, at confidence "
        f"{confidence:g}. With no errors it is 1 - {confidence:g}^(1/N). From one error up it is "
        "(f + z²/2N + z√(f(1 - f)/N + z²/4N²)) ÷ (1 + z²/N), where f = (E + 0.5)/N and "
        f"z = {NormalDist().inv_cdf(1 - confidence):.3f}, and at most 1. In between it is interpolated."
    )


def _working(decision: Decision) -> Subsection:
    node, branch, _ = _place(decision)
    sums = [
        estimated_errors(name, leaves)
        for key, name in _CHOICES.items()
        if (leaves := decision.estimates[key])
    ]
    return Subsection(
        f"{node and f'Node {node}, '}{branch}: {decision.action}", sums, decision.action != "keep"
    )


def _decisions(step: PruningStep) -> Table:
    decisions, by_alpha = step.decisions, step.method == "cost-complexity"
    measures: dict[str, list[float | None]] = {
        "Validation rows": [decision.validation_rows for decision in decisions],
        "Worth" if by_alpha else "As a leaf": [decision.as_leaf for decision in decisions],
        "Alpha" if by_alpha else "As a split": [decision.as_split for decision in decisions],
        "Raised": [decision.as_raised for decision in decisions],
    }
    columns = {name: _column(values) for name, values in measures.items() if None not in values}
    rows = [
        Row([*_place(decision), *cells, decision.action], "" if decision.action == "keep" else "chosen")
        for decision, *cells in zip(decisions, *columns.values(), strict=True)
    ]
    return Table(
        ["Node", "Branch", "Splits on", *columns, "Decision"], rows, "><<" + ">" * len(columns) + "<"
    )


def _column(values: Sequence[float | None]) -> list[str]:
    numbers = [value or 0.0 for value in values]
    if all(number.is_integer() for number in numbers):
        return list(map(count, numbers))
    scale = min(abs(number) for number in numbers if abs(number) > 1e-6 * max(map(abs, numbers)))
    return [figure(number, scale) for number in numbers]


def _place(decision: Decision) -> list[str]:
    return [
        "" if decision.node is None else str(decision.node),
        path_text(decision.path[-1:]) + (" (again, after raising)" if decision.again else ""),
        "its raised branch" if decision.split is None else name_text(decision.split),
    ]


def _curve(curve: PruningCurve) -> Iterator[Block]:
    yield Paragraph(f"Cross-validation chooses alpha, by the {curve.measure} on held-out folds.")
    if curve.validation_error[curve.chosen] > min(curve.validation_error):
        yield remark("The rule in use (cv_rule) accepts a little more of it in return for fewer leaves.")
    near = slice(max(curve.chosen - _CURVE_REACH, 0), curve.chosen + _CURVE_REACH + 1)
    scale = max(curve.validation_error[near])
    errors = (curve.training_error, curve.validation_error, curve.standard_error)
    rows = []
    for at, alpha in zip(range(len(curve.leaves))[near], _column(curve.alphas[near]), strict=True):
        cells = [f"{curve.leaves[at]:,}", alpha, *(figure(series[at], scale) for series in errors)]
        rows.append(Row([*cells, "chosen"], "chosen") if at == curve.chosen else Row([*cells, ""]))
    yield Table(["Leaves", "Alpha", "Training", "Held out", "Standard error", ""], rows, ">>>>><")
    if len(rows) < len(curve.leaves):
        yield remark("These are the sizes nearest to the one chosen.")
