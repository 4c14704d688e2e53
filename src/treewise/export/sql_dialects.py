"""How each SQL dialect writes a name, a value and a comparison so that it means what the model means."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from math import frexp, inf, nextafter, ulp

from sqlglot import Dialect, exp

from treewise.errors import TreewiseError
from treewise.table.schema import Column, Value, show_value
from treewise.tree.conditions import Condition, Interval

# Engines limit the depth of an expression (SQLite and DuckDB to 1,000), and a chain of n terms is n deep.
_CHAIN = 50


@dataclass(frozen=True)
class Quirks:
    double: str = "DOUBLE"
    timestamp: str = "TIMESTAMP"
    exponent: str = ""  # makes a literal a double where it would otherwise be a decimal
    nan_is_largest: bool = False
    folds_case: bool = True  # of quoted names
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    text: str = "{}"  # a text column, made to compare character for character
    greatest: str = "GREATEST"
    banned_in_names: tuple[str, ...] = ()
    # Changes to a quoted string, where the engine would read more into it than sqlglot expects.
    string_fixes: tuple[tuple[str, str], ...] = ()
    # An expression that evaluates `scores` once for `body`; without one they are written out at each use.
    let: str | None = "(SELECT {body}\nFROM (SELECT {scores}) AS scores)"
    let_score: tuple[str, str] = ("{1} AS s{0}", "scores.s{0}")  # how it names one score, and uses it


QUIRKS = {
    "sqlite": Quirks(double="REAL", booleans=("0", "1"), greatest="MAX"),
    # A subquery here would become a join, which may reorder the rows.
    "duckdb": Quirks(
        exponent="e0",
        nan_is_largest=True,
        let="[{body}\nFOR scores IN [STRUCT_PACK({scores})]][1]",
        let_score=("s{0} := {1}", "scores['s{0}']"),
    ),
    "postgres": Quirks(
        double="DOUBLE PRECISION",
        nan_is_largest=True,
        folds_case=False,
        let="(SELECT {body}\nFROM (SELECT {scores} OFFSET 0) AS scores)",
    ),
    "mysql": Quirks(timestamp="DATETIME(6)", exponent="e0", text="CAST(CONVERT({} USING utf8mb4) AS BINARY)"),
    # Every T-SQL collation ignores spaces at the end, so both sides get a full stop after them.
    "tsql": Quirks(
        double="FLOAT",
        timestamp="DATETIME2",
        exponent="e0",
        booleans=("0", "1"),
        text="({} + N'.') COLLATE Latin1_General_100_BIN2",
        string_fixes=(("\\\n", "\\' + N'\n"), ("\\\r", "\\' + N'\r")),
    ),
    "bigquery": Quirks(double="FLOAT64", banned_in_names=("`", "\\", "\n", "\r")),
    "snowflake": Quirks(nan_is_largest=True, folds_case=False, let=None),
    "spark": Quirks(
        exponent="e0",
        nan_is_largest=True,
        banned_in_names=("${",),
        string_fixes=(("${", "$\\u007b"),),
        let=None,
    ),
}


class Syntax:
    """Writes the small pieces of SQL for one dialect. sqlglot does the quoting."""

    def __init__(self, dialect: str) -> None:
        self.dialect, self.quirks = dialect, QUIRKS[dialect]
        self._strings = Dialect.get_or_raise(dialect).generator()
        # SQLite takes an unknown "name" for a string and gives a wrong answer; an unknown `name` is an error.
        self._names = Dialect.get_or_raise("mysql" if dialect == "sqlite" else dialect).generator()
        self._quoted: dict[str, str] = {}

    def name(self, name: str) -> str:
        if name not in self._quoted:
            if not name or any(banned in name for banned in ("\0", *self.quirks.banned_in_names)):
                raise TreewiseError(
                    f"{name!r} cannot be a name in {self.dialect}. Rename it and train again."
                )
            self._quoted[name] = self._names.sql(exp.to_identifier(name, quoted=True))
        return self._quoted[name]

    def literal(self, value: Value) -> str:
        if isinstance(value, bool):
            return self.quirks.booleans[value]
        if isinstance(value, str):
            return self._string(value)
        return str(value) if isinstance(value, int) else self.number(value)

    def _string(self, text: str) -> str:
        if "\0" in text:
            raise TreewiseError(f"SQL text cannot hold the NUL character in {text!r}. Use the python format.")
        quoted = self._strings.sql(exp.Literal.string(text))
        for fix in self.quirks.string_fixes:
            quoted = quoted.replace(*fix)
        return f"N{quoted}" if self.dialect == "tsql" else quoted

    def number(self, value: float) -> str:
        """A literal that the engine reads as exactly this float64."""
        if self.dialect == "sqlite":
            return _sqlite_number(value)
        text = repr(value)
        if self.dialect == "snowflake":  # its bare literals are fixed-point, even with an exponent
            return f"'{text}'::DOUBLE"
        return show_value(value) + self.quirks.exponent if self.quirks.exponent and "e" not in text else text

    def as_double(self, expression: str) -> str:
        """An expression over `number` literals, as a float64. In PostgreSQL they are exact decimals."""
        return f"CAST({expression} AS {self.quirks.double})" if self.dialect == "postgres" else expression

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
        operand = self._ordered(column, max((abs(end) for _, end in ends), default=0))
        tests = [f"{operand} {sign} {self._threshold(column.decode(end))}" for sign, end in ends]
        if self.quirks.nan_is_largest and column.kind == "number" and condition.high == inf:
            tests.append(f"{operand} <> CAST('NaN' AS {self.quirks.double})")
        return " AND ".join(tests) or f"{operand} IS NOT NULL"

    def among(self, column: Column, codes: Sequence[int]) -> str:
        operand, values = self.name(column.name), [column.categories[code] for code in codes]
        if isinstance(values[0], str):
            operand = self.quirks.text.format(operand)
            values = [f"{value}." for value in values] if self.dialect == "tsql" else values
        listing = ", ".join(map(self.literal, values))
        return f"{operand} = {listing}" if len(values) == 1 else f"{operand} IN ({listing})"

    def _ordered(self, column: Column, largest_threshold: float) -> str:
        name = self.name(column.name)
        if column.kind == "number":
            # The model rounds an integer this large to a float64 before it compares.
            return f"CAST({name} AS {self.quirks.double})" if largest_threshold >= 2**53 else name
        if self.dialect == "sqlite":
            return f"DATE({name})" if column.kind == "date" else f"REPLACE({name}, 'T', ' ')"
        return f"CAST({name} AS DATE)" if column.kind == "date" else name

    def _threshold(self, value: Value | date) -> str:
        if not isinstance(value, date):
            return self.literal(value)
        if isinstance(value, datetime):
            text, kind = f"'{value.isoformat(' ', 'microseconds')}'", self.quirks.timestamp
        else:
            text, kind = f"'{value}'", "DATE"
        # SQLite keeps dates as text, and BigQuery gives a bare literal its column's type.
        return text if self.dialect in ("sqlite", "bigquery") else f"CAST({text} AS {kind})"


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
