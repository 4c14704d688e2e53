"""Build HTML so that text is escaped unless it is known to be markup."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

from treewise.words import printable_lines


class Html(str):
    """Finished markup."""


def join(*parts: str | Iterable[str]) -> Html:
    flat = (item for part in parts for item in ([part] if isinstance(part, str) else part))
    return Html("".join(item if isinstance(item, Html) else escape(printable_lines(item)) for item in flat))


def tag(name: str, *children: str | Iterable[str], **attributes: object) -> Html:
    """An element. `name` may carry classes, as in "td.number.quiet"."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    written = "".join(f' {key.replace("_", "-")}="{join(str(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{written}>" + ("" if name == "img" else f"{join(*children)}</{name}>"))


def table(name: str, header: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    """A table of finished cells, which scrolls sideways on a narrow screen."""
    body = tag("tbody", (tag("tr", row) for row in rows))
    return tag("div.scroll", tag(name, tag("thead", tag("tr", header)), body))


def panel(name: str, title: str, lead: str, *content: str | Iterable[str]) -> Html:
    heading = tag("div.heading", tag("h2", title), tag("p.lead", lead) if lead else "")
    return tag("section.panel", heading, *content, id=name)


def image(svg: str, description: str) -> Html:
    return tag(
        "img.chart", src=f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}", alt=description
    )


def bar(start: float, end: float, kind: str) -> Html:
    """A stretch of a track that runs from 0 to 1. It is SVG because the page allows no style attributes."""
    return tag(f"rect.{kind}", x=f"{start:.2%}", width=f"{end - start:.2%}", height="100%", rx=3)
