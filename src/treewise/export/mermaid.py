"""The tree as a Mermaid flowchart, for Markdown pages."""

import re

from treewise.errors import TreewiseError
from treewise.export.outline import branches, check_limits
from treewise.export.text import folded, held, support, tree_notes
from treewise.keywords import option
from treewise.tree import wording
from treewise.tree.nodes import Tree

# Mermaid reads markup, Markdown, maths and statements inside a label, but takes "#60;" as a character.
_ACTIVE = re.compile(r"[^\w \u0080-\U0010ffff(),.=?!'/%-]|_|(?<=%)%|^-|(?<=direction)\s")
# Mermaid draws nothing beyond these, and a chart cannot raise them.
_MOST_EDGES, _MOST_CHARACTERS = 500, 50_000
_TOO_LARGE = f"Mermaid draws at most {_MOST_EDGES} branches and {_MOST_CHARACTERS:,} characters."
# How many categories a branch names when the whole lists do not fit.
_FEW_LISTED = 10


def to_mermaid(tree: Tree, *, max_depth: int | None = None, max_listed: int | None = None) -> str:
    """The tree down to `max_depth`, naming at most `max_listed` categories on a branch.

    A limit that is not given is as high as Mermaid can draw.
    """
    check_limits(max_depth, max_listed)
    wanted = tree.max_depth if max_depth is None else min(max_depth, tree.max_depth)
    for depth in range(wanted, -1, -1):
        if tree.levels[depth].stop - 1 > _MOST_EDGES:
            continue
        for listed in (max_listed, max_listed or _FEW_LISTED):
            chart = _chart(tree, depth, listed)
            if len(chart.encode("utf-16-le")) // 2 >= _MOST_CHARACTERS:  # as JavaScript counts
                continue
            if depth == wanted or max_depth is None:
                return chart
            raise TreewiseError(f"{_TOO_LARGE} Use {option('max_depth', depth)}, or the dot format.")
    raise TreewiseError(f"{_TOO_LARGE} Use the dot format.")


def _chart(tree: Tree, max_depth: int, max_listed: int | None) -> str:
    def box(node: int) -> str:
        if tree.is_leaf(node):
            return f"n{node}([{_label(wording.prediction_text(tree, node), support(tree, node))}])"
        detail = held(tree, node) + (folded(tree, node) if tree.depth[node] == max_depth else "")
        return f"n{node}[{_label(wording.name_text(tree.schema.names[tree.feature[node]]), detail)}]"

    lines = ["flowchart TD", f"    {box(0)}"]
    for node, condition, _, _ in branches(tree, levels=max_depth):
        answer = wording.answer(condition, max_listed, brief=True)
        lines.append(f"    n{tree.parent[node]} -->|{_label(answer)}| {box(node)}")
    if notes := tree_notes(tree):
        lines.append(f"    notes[{_label(*notes)}]")
    return "\n".join(lines) + "\n"


def _label(*lines: str) -> str:
    return '"' + "<br/>".join(_ACTIVE.sub(lambda found: f"#{ord(found[0])};", line) for line in lines) + '"'
