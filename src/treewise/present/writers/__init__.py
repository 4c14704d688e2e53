"""Write a document's blocks as text, Markdown or HTML."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from treewise.present.document import Block
from treewise.present.writers.markdown import to_markdown
from treewise.present.writers.text import lay_out, to_text

__all__ = ["Printable", "lay_out"]


class Printable(ABC):
    """A result that prints as text, and shows as HTML in a notebook."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]: ...

    def __repr__(self) -> str:
        return to_text(self.blocks())

    def to_markdown(self) -> str:
        return to_markdown(self.blocks())

    def _repr_html_(self) -> str:
        from treewise.present.writers.html import render  # Jinja loads only for a page

        return render("fragment.html", blocks=list(self.blocks()))
