"""Values and comparisons in SQL, written so that the engine means by them what the model means."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import ROUND_FLOOR, Decimal
from math import floor, frexp, inf, nextafter, ulp

import numpy as np
import sqlglot

from treewise.errors import TreewiseError
from treewise.export.sql.dialects import BY_ENGINE, PARTS, TEMPORAL
from treewise.table.schema import Column, Schema, Value, show_value
from treewise.tree.conditions import Condition, Interval

# Engines limit the depth of an expression (SQLite and DuckDB to 1,000), and a chain of n terms is n deep.
_CHAIN = 50


class Syntax:
    """Writes the small pieces of SQL for one engine. `names` has each tested column's quoted name."""

    def __init__(self, engine: str, names: Mapping[str, str], schema: Schema) -> None:
        self.engine, self.dialect, self._names = engine, BY_ENGINE[engine], dict(names)
        for feature, column in enumerate(schema.columns):
            if column.derived and (name := names.get(column.input_name)):
                is_date = schema.columns[schema.input_of(feature)].kind == "date"
                moment = self._temporal("date", name)[0] if is_date else self.dialect.moment.format(x=name)
                self._names[column.name] = (PARTS | self.dialect.parts)[column.derived[1]].format(x=moment)
        self._generator = sqlglot.Dialect.get_or_raise(engine).generator()

    def literal(self, value: Value) -> str:
        if isinstance(value, bool):
            return self.dialect.booleans[value]
        if isinstance(value, str):
            return self._string(value)
        return str(value) if isinstance(value, int) else self.number(value)

    def _string(self, text: str) -> str:
        if "\0" in text:
            raise TreewiseError(f"SQL text cannot hold the NUL character in {text!r}. Use the python format.")
        quoted = self._generator.sql(sqlglot.exp.Literal.string(text))
        for fix in self.dialect.string_fixes:
            quoted = quoted.replace(*fix)
        return f"N{quoted}" if self.engine == "tsql" else quoted

    def number(self, value: float) -> str:
        """A literal that the engine reads as exactly this float64."""
        if self.engine == "sqlite":
            return _sqlite_number(value)
        text = repr(value)
        if self.engine == "snowflake":  # its bare literals are fixed-point, even with an exponent
            return f"'{text}'::DOUBLE"
        return (
            show_value(value) + self.dialect.exponent if self.dialect.exponent and "e" not in text else text
        )

    def as_double(self, expression: str) -> str:
        """An expression over `number` literals, as a float64. In PostgreSQL they are exact decimals."""
        return f"CAST({expression} AS {self.dialect.double})" if self.engine == "postgres" else expression

    def test(self, condition: Condition) -> str:
        """True for the values that pass. Never true for a gap or an unseen value."""
        column = condition.column
        if not condition.takes_values:
            return "1 = 0"
        if not isinstance(condition, Interval):
            return self.among(column, condition.codes)
        ends = [
            (sign, end) for sign, end in ((">", condition.low), ("<=", condition.high)) if abs(end) != inf
        ]
        operand = self._names[column.name]
        if column.derived:  # hours are whole
            limits = [str(floor(min(max(end, -1), 24))) for _, end in ends]
        elif column.kind != "number":
            operand, template = self._temporal(column.kind, operand)
            limits = [template.format(**self._temporal_forms(column, end)) for _, end in ends]
        else:
            # The model rounds an integer this large to a float64 before it compares.
            if any(abs(end) >= 2**53 for _, end in ends):
                operand = f"CAST({operand} AS {self.dialect.double})"
            limits = [self._as_stored(operand, end, is_threshold=True) for _, end in ends]
        tests = [f"{operand} {sign} {limit}" for (sign, _), limit in zip(ends, limits, strict=True)]
        if (
            self.dialect.nan_is_largest
            and column.kind == "number"
            and not column.derived
            and condition.high == inf
        ):
            tests.append(f"{operand} <> CAST('NaN' AS {self.dialect.double})")
        return " AND ".join(tests) or f"{self._names[column.name]} IS NOT NULL"

    def among(self, column: Column, codes: Sequence[int]) -> str:
        operand, values = self._names[column.name], [column.categories[code] for code in codes]
        if column.derived:
            numbers, names = ", ".join(str(code + 1) for code in codes), ", ".join(map(str, values))
            return f"{operand} IN ({numbers}) /* {names} */"
        if _is_true_or_false(column):
            # Such a column may be stored as booleans, as 0 and 1, or as text. As text they are all alike.
            operand = f"LOWER(CAST({operand} AS {self.dialect.string}))"
            digits = [int(str(value).lower() == "true") for value in values]
            listed = [f"'{('false', 'true')[digit]}', '{digit}', '{digit}.0'" for digit in digits]
            listed += [f"CHAR({digit})" for digit in digits if self.engine == "mysql"]  # its BIT type
            return f"{operand} IN ({', '.join(listed)})"
        if isinstance(values[0], str):
            operand = self.dialect.exact_text.format(x=operand)
            values = [f"{value}." for value in values] if self.engine == "tsql" else values
        listed = [self._as_stored(operand, v) if isinstance(v, float) else self.literal(v) for v in values]
        return f"{operand} = {listed[0]}" if len(listed) == 1 else f"{operand} IN ({', '.join(listed)})"

    def _as_stored(self, operand: str, value: float, is_threshold: bool = False) -> str:
        """A number to compare a column with, whether that holds floats of 8 bytes or of 4.

        In 4 bytes 0.6 is 0.60000002, which is above 0.6. There it stands for 0.6, so it must compare equal.
        """
        template = self.dialect.as_stored
        if not template or not 1e-20 < abs(value) < 1e20 or float(str(real := np.float32(value))) != value:
            return self.number(value)
        is_harmless = float(real) <= value if is_threshold else float(real) == value
        if is_harmless and template != "{v}":
            return self.number(value)
        decimal = np.format_float_positional(value, trim="-")
        return template.format(x=operand, v=decimal, double=self.number(value), real=self.number(float(real)))

    def _temporal(self, kind: str, name: str) -> tuple[str, str]:
        """The column's side of a comparison, and a template for the threshold's."""
        operand, template = self.dialect.temporal.get(kind, TEMPORAL[kind])
        return operand.format(x=name), template

    def _temporal_forms(self, column: Column, threshold: float) -> dict[str, str]:
        value = column.decode(threshold)
        if isinstance(value, datetime):
            whole = value.isoformat(" ", "seconds")
            return {"v": str(value), "whole": whole, "fraction": "0" + str(value).removeprefix(whole)}
        if isinstance(value, date | time):
            return {"v": str(value), "microseconds": str(int(threshold))}
        interval = Decimal(repr(threshold)).quantize(Decimal("1e-6"), ROUND_FLOOR)  # no engine's is finer
        return {"v": f"{interval.normalize():f}", "seconds": self.number(threshold)}


def _is_true_or_false(column: Column) -> bool:
    """Whether the categories are booleans, or one spelling of each of those words."""
    words = sorted(str(category).lower() for category in column.categories[:3])
    return words in (["false", "true"], ["false"], ["true"])


def chain(terms: Sequence[str], operator: str, opening: str = "(") -> str:
    """The terms joined by an operator, and grouped in brackets where they are many."""
    while len(terms) > _CHAIN:
        groups = (terms[start : start + _CHAIN] for start in range(0, len(terms), _CHAIN))
        terms = [f"{opening}{operator.join(group)})" if len(group) > 1 else group[0] for group in groups]
    return operator.join(terms)


def _sqlite_number(value: float) -> str:
    """SQLite may round a decimal the wrong way if it lies near the middle of two floats, or is extreme."""
    if not value or 1e-20 < abs(value) < 1e20:
        text = repr(value)
        step = ulp(nextafter(value, 0))
        return text if abs(Decimal(text) - Decimal(value)) <= 0.45 * step else f"{value:.17e}"
    mantissa, exponent = frexp(value)
    whole, rest = divmod(abs(exponent - 53), 62)
    powers = [str(2**rest), *[str(2**62)] * whole]
    scaled = (" * " if exponent > 53 else " / ").join([f"CAST({int(mantissa * 2**53)} AS REAL)", *powers])
    return f"({scaled} /* {value!r} */)"
