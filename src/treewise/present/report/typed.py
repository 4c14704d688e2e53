"""What the form needs to read a typed value as the file reader reads a cell."""

from typing import Any

from treewise.files import cells, times
from treewise.files.style import Style
from treewise.tree import wording
from treewise.tree.model import Model
from treewise.words import printable_lines


def field_of(model: Model, feature: int) -> dict[str, Any]:
    """A calendar part has no field of its own: its `source` is typed."""
    schema = model.tree.schema
    if derived := schema.columns[feature].derived:
        return _field(model, feature) | {
            "part": derived[1],
            "source": _field(model, schema.input_of(feature)),
        }
    return _field(model, feature)


def _field(model: Model, feature: int) -> dict[str, Any]:
    column, style = model.tree.schema.columns[feature], Style.of(model)
    unit = style.units.get(column.name, "")
    return {
        "name": printable_lines(column.name),
        "kind": column.kind,
        "values": [wording.value_text(column, code) for code in range(len(column.categories))],
        "fill": None if column.fill is None else wording.value_text(column, column.fill),
        "unit": unit,
        "inMinutes": unit == times.MINUTES,
        # Here a bare 12 is more likely a slip for 12% than a value.
        "isShare": unit == "%" and not style.is_format_1 and max(map(abs, column.bounds or [0])) <= 1,
    }


def typing_rules(model: Model) -> dict[str, Any]:
    """The reader's own patterns and spellings of a gap, and how the training file was written."""
    style = Style.of(model)
    patterns = {"number": cells.NUMBER, "clock": times.CLOCK, **cells.DIGITS}
    return {
        "patterns": {name: _for_javascript(pattern.pattern) for name, pattern in patterns.items()},
        "gaps": sorted(cells.GAPS if style.gaps is None else style.gaps),
        "gapsAmongValues": sorted(cells.GAPS_AMONG_VALUES) if style.gaps is None else [],
        "decimal": style.decimal or ".",
        "keepSpellings": style.keep_spellings,
        "percentPlaces": 0 if style.is_format_1 else 2,
    }


def _for_javascript(pattern: str) -> str:
    return "^(?:" + pattern.replace("(?P<", "(?<").replace(r"[^\W\d_]", r"\p{L}") + ")$"
