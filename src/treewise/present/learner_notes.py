"""What a learner has to say about its tree: what was proved, or why it has one leaf."""

from treewise.keywords import option
from treewise.limits import MOST_GROUPED, MOST_SINGLED
from treewise.tree.model import Model, Proof
from treewise.tree.nodes import Tree
from treewise.tree.wording import name_text
from treewise.words import listing, plural

_MOST_NAMED = 5


def learner_notes(model: Model) -> list[str]:
    """Of a proof: the claim, the splits that it covers, and what it does not say."""
    if model.why_one_leaf:
        return [f"The tree has one leaf, because {model.why_one_leaf}"]
    if not (proof := model.proof):
        return []
    tree, notes = model.tree, [_claim(model.tree, proof)]
    if proof.stopped:
        notes.append("The search stopped at its time limit, so another run may give another tree.")
    if names := [*map(name_text, proof.partly_covered)]:
        listed = listing(names, _MOST_NAMED)
        ranking = "its mean" if not tree.classes else "its rate of a class"
        ranking += f" (each of the {MOST_GROUPED} commonest)" * (len(tree.classes) > MOST_GROUPED)
        notes.append(
            f"That covers only some splits of {listed}, with over {MOST_GROUPED} values: one of the "
            f"{MOST_SINGLED} commonest against the rest, and any cut when each value is ranked by {ranking} "
            "over all the rows."
        )
    return [
        *notes,
        f"This is a claim about the training rows. compare with {option('optimal', True)} shows how such a "
        "tree does on others.",
    ]


def _claim(tree: Tree, proof: Proof) -> str:
    limits = [f"at most {plural(proof.max_leaves, 'leaf', 'leaves')}"] * (
        proof.max_leaves < 2**proof.max_depth
    )
    limits += [f"at least {proof.min_leaf:,} rows in each leaf"] * (proof.min_leaf > 1)
    rivals = f"tree of depth {proof.max_depth}" + f" with {' and '.join(limits)}" * bool(limits)
    measure, total = tree.loss.error_names(tree)[0], float(tree.loss.errors(tree)[tree.n_children == 0].sum())
    is_count = measure == "errors" and not tree.is_weighted
    measure = "weighted " * tree.is_weighted + measure.removesuffix("s")
    priced = f", counting {_amount(proof.alpha * tree.weight[0])} for each leaf" * bool(proof.alpha)
    own = (
        f"makes {plural(round(total), 'error')}" if is_count else f"has a total {measure} of {_amount(total)}"
    )
    if not proof.gap:
        better = "makes fewer errors" if is_count else f"has a lower {measure}"
        return f"Proved: no {rivals} {better} on these rows{priced}. This one {own}."
    better = (
        f"make up to {_amount(proof.gap)} fewer" if is_count else f"be lower by up to {_amount(proof.gap)}"
    )
    return f"Not proved best: this tree {own} on these rows, and another {rivals} might {better}{priced}."


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:.4g}"
