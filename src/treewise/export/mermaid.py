"""The tree as a Mermaid flowchart, for Markdown pages."""

import re

from treewise.export.outline import branches, check_limits
from treewise.export.text import folded, support, tree_notes
from treewise.tree import wording
from treewise.tree.nodes import Tree

# Mermaid reads markup, Markdown, maths and directives inside a label, but takes "#60;" as a character.
_ACTIVE = re.compile(r"[^\w \u0080-\U0010ffff(),.=?!'/%-]|_|(?<=%)%|^-")


def to_mermaid(tree: Tree, *, max_depth: int | None = None, max_listed: int | None = None) -> str:
    """The tree down to `max_depth`, naming at most `max_listed` categories on a branch."""
    check_limits(max_depth, max_listed)

    def box(node: int) -> str:
        if tree.is_leaf(node):
            return f"n{node}([{_label(wording.prediction_text(tree, node), support(tree, node))}])"
        detail = wording.rows_text(tree, node) + (folded(tree, node) if tree.depth[node] == max_depth else "")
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
