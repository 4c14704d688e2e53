"""Pages, from the Jinja templates in `present/templates`. `blocks.html` there writes a document's blocks."""

import re
from base64 import b64encode
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from treewise.present.document import span_of
from treewise.present.writers.text import TERM_BREAK
from treewise.words import amount, printable_lines

_FRACTION = re.compile(r"([\d.,]+(?:e-\d+)?)/([\d.,]+(?:e-\d+)?)")
_LOADER = PackageLoader("treewise.present")


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(values)


def asset(name: str) -> Markup:
    """A style sheet or a script, as it is written."""
    return Markup(_LOADER.get_source(_ENVIRONMENT, name)[0])


def _typeset(step: str) -> Markup:
    """A step of a formula, with real minus signs and stacked fractions."""
    terms = []
    for term in TERM_BREAK.split(f"= {escape(step)}"):
        term = re.sub(r"log2\((.*?)\)", r"log<sub>2</sub> \1", re.sub(r"(?<!\de)-", "−", term))
        terms.append(
            _FRACTION.sub(r'<span class="tw-fraction"><span>\1</span><i>/</i><span>\2</span></span>', term)
        )
    return Markup(" ".join(f"<span>{term}</span>" for term in terms))


_ENVIRONMENT = Environment(
    loader=_LOADER,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable_lines(value) if type(value) is str else value,
)
_ENVIRONMENT.globals["asset"] = asset
_ENVIRONMENT.filters |= {
    "amount": amount,
    "base64": lambda text: b64encode(text.encode(errors="backslashreplace")).decode(),
    "kind": lambda block: type(block).__name__,
    "runs": lambda blocks: [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)],
    "span": span_of,
    "typeset": _typeset,
}
