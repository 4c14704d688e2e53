"""A finished worksheet, and its formats."""

import json
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from treewise.errors import TreewiseError
from treewise.export.text import tree_lines, tree_notes
from treewise.output import write_atomic
from treewise.present.diagram.palette import class_colours
from treewise.present.document import Listing, Section, remark
from treewise.present.writers import Printable
from treewise.tree.nodes import Tree
from treewise.words import plural
from treewise.workflow.steps.candidates import MOST_LISTED
from treewise.workflow.steps.figures import Candidate, Figures, Node
from treewise.workflow.steps.growing import Growing
from treewise.workflow.steps.pruning import pruning_section, sizes_section

FORMATS = ("text", "markdown", "html", "json")
_SUFFIXES = {".txt": "text", ".md": "markdown", ".html": "html", ".htm": "html", ".json": "json"}
_MOST_LINES = 60


def format_for(path: str | PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise TreewiseError(f"A worksheet's file name ends in .html, .md, .json or .txt; {path} does not.")
    return _SUFFIXES[suffix]


@dataclass(frozen=True, eq=False, repr=False)
class Worksheet(Printable):
    """It prints as text, and shows as a page in a notebook."""

    figures: Figures
    tree: Tree  # after pruning

    @property
    def nodes(self) -> list[Node]:
        return self.figures.nodes

    @property
    def best(self) -> Candidate | None:
        """The split made at the first node shown; None if that is a leaf."""
        return next((one for one in self.nodes[0].candidates if one.verdict == "chosen"), None)

    def to_html(self) -> str:
        """A whole page, which needs no network and no script."""
        from treewise.present.writers.html import render

        sections = self.blocks()
        return render("page.html", title=f"Worksheet: {sections[0].title}", blocks=sections) + "\n"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.figures)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, allow_nan=False, indent=1) + "\n"

    def export(self, format: str) -> str:
        """The worksheet as "text", "markdown", "html" or "json"."""
        if format not in FORMATS:
            raise TreewiseError(f"The format must be one of {', '.join(FORMATS)}; got {format!r}.")
        return f"{self}\n" if format == "text" else str(getattr(self, f"to_{format}")())

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .html, .md, .json or .txt file."""
        write_atomic(path, self.export(format_for(path)))

    def blocks(self) -> list[Section]:
        growing, tree = Growing(self.figures, class_colours(self.tree)), self.tree
        depth = max(sum(level.stop <= _MOST_LINES for level in tree.levels) - 1, 0)
        lines = list(map(str, tree_lines(tree, depth, MOST_LISTED)))
        size = f"{plural(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.max_depth}"
        return [
            growing.introduction(),
            *growing.sections(),
            *map(pruning_section, self.figures.pruning),
            *([sizes_section(self.figures.sizes)] if self.figures.sizes else []),
            Section(size, [Listing(lines), *map(remark, tree_notes(tree))], "The tree"),
        ]
