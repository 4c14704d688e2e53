"""A finished worksheet, and its formats."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from treewise.assess.display import Block, Printable
from treewise.errors import TreewiseError
from treewise.export.diagram.palette import class_colours
from treewise.export.text import tree_lines, tree_notes
from treewise.output import write_atomic
from treewise.tree.nodes import Tree
from treewise.words import plural
from treewise.workflow.steps import markdown, page, text
from treewise.workflow.steps.candidates import MOST_LISTED
from treewise.workflow.steps.document import Listing, Remark, Section
from treewise.workflow.steps.figures import Candidate, Figures, Node
from treewise.workflow.steps.growing import Growing
from treewise.workflow.steps.pruning import pruning_section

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

    def blocks(self, width: int | None = None) -> Iterator[Block]:
        return text.blocks(self._sections(), width)

    def to_markdown(self) -> str:
        return markdown.write(self._sections())

    def to_html(self) -> str:
        """A whole page, which needs no network and no script."""
        return page.whole(self._sections(), class_colours(self.tree))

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

    def _repr_html_(self) -> str:
        return page.fragment(self._sections(), class_colours(self.tree))

    def _sections(self) -> list[Section]:
        growing, tree = Growing(self.figures), self.tree
        depth = max(sum(level.stop <= _MOST_LINES for level in tree.levels) - 1, 0)
        lines = list(map(str, tree_lines(tree, depth, MOST_LISTED)))
        size = f"{plural(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.max_depth}"
        return [
            growing.introduction(),
            *growing.sections(),
            *map(pruning_section, self.figures.pruning),
            Section("The tree", size, [Listing(lines), *map(Remark, tree_notes(tree))]),
        ]
