"""What differs from one SQL engine to the next. In a template, `{x}` is a column and `{v}` a value."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Dialect:
    double: str = "DOUBLE"
    integer: str = "BIGINT"
    string: str = "VARCHAR"
    exponent: str = ""  # makes a literal a double where it would otherwise be a decimal
    nan_is_largest: bool = False
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    exact_text: str = "{x}"  # a text column, made to compare character for character
    greatest: str = "GREATEST"
    remainder: str = "MOD({}, {})"
    # The decimal `v` as the column would hold it: the 4-byte `real` in a column of that type, else `double`.
    # None where the engine has no such type.
    as_stored: str | None = None
    # For each kind of date or time, the two sides of a comparison, where they are not those in TEMPORAL.
    temporal: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The moment in UTC that a datetime's calendar parts are taken from, and those that differ from PARTS.
    moment: str = "{x}"
    parts: dict[str, str] = field(default_factory=dict)
    # An expression that evaluates `scores` once for `body`; without one they are written out at each use.
    let: str | None = "(SELECT {body}\nFROM (SELECT {scores}) AS scores)"
    let_score: tuple[str, str] = ("{1} AS s{0}", "scores.s{0}")  # how it names one score, and uses it
    # Changes to a quoted string, where the engine would read more into it than sqlglot expects.
    string_fixes: tuple[tuple[str, str], ...] = ()
    folds_case: bool = True  # of quoted names
    longest_name: int = 255  # in bytes
    cuts_names: bool = False  # whether a longer name is cut short, rather than refused
    unquotable: str = r"\x00"  # a pattern that no name may hold
    not_in_columns: str = r"\x00"  # a pattern that no column's name may hold


# `v` is ISO text, or a duration's seconds as a plain decimal. `whole` and `fraction` are a datetime's parts.
TEMPORAL = {
    "date": ("CAST({x} AS DATE)", "CAST('{v}' AS DATE)"),
    "datetime": ("{x}", "CAST('{v}' AS TIMESTAMP)"),
    "time": ("CAST({x} AS TIME)", "CAST('{v}' AS TIME)"),
    "duration": ("{x}", "{seconds}"),
}

# Monday is 1, and so is January.
PARTS = {
    "weekday": "EXTRACT(ISODOW FROM {x})",
    "month": "EXTRACT(MONTH FROM {x})",
    "hour": "EXTRACT(HOUR FROM {x})",
}

# SQLite's date functions keep only milliseconds, so the fraction is compared apart. They read the offset
# +02:00, and are helped here to read +02 and +0200.
_SQLITE_SECOND = (
    "COALESCE(DATETIME(t), DATETIME(t || ':00'), DATETIME(SUBSTR(t, 1, 22) || ':' || SUBSTR(t, 23)))"
)
_SQLITE_TEXT = "SUBSTR({x}, 1, 19) || LTRIM(SUBSTR({x}, 20), '.0123456789 ') AS t"
_SQLITE_DATETIME = (
    f"(SELECT {_SQLITE_SECOND}, f FROM (SELECT {_SQLITE_TEXT}, CAST('0' || SUBSTR({{x}}, 20) AS REAL) AS f))"
)
# Microseconds, from [-]H:MM[:SS[.ffffff]]. Arithmetic on text uses the number that the text starts with.
_SQLITE_CLOCK = (
    "ROUND((ABS({x}) * 3600 + SUBSTR({x}, INSTR({x}, ':') + 1) * 60 + SUBSTR({x}, INSTR({x}, ':') + 4))"
    " * 1000000)"
)
_SQLITE_DURATION = (
    f"CASE WHEN INSTR({{x}}, ':') THEN {_SQLITE_CLOCK} / 1e6 * (1 - 2 * (SUBSTR({{x}}, 1, 1) = '-'))"
    " ELSE {x} + 0 END"
)
_MYSQL_DURATION = (
    "IF(INSTR({x}, ':'), TIMESTAMPDIFF(MICROSECOND, '2000-01-01', TIMESTAMP('2000-01-01', {x})) / 1e6, {x})"
)

BY_ENGINE = {
    "sqlite": Dialect(
        double="REAL",
        string="TEXT",
        booleans=("0", "1"),
        greatest="MAX",
        remainder="{} % {}",
        temporal={
            "date": ("DATE({x})", "'{v}'"),
            "datetime": (_SQLITE_DATETIME, "('{whole}', {fraction})"),
            "time": (_SQLITE_CLOCK, "{microseconds} /* {v} */"),
            "duration": (_SQLITE_DURATION, "{seconds}"),
        },
        moment=f"(SELECT {_SQLITE_SECOND} FROM (SELECT {_SQLITE_TEXT}))",
        parts={
            "weekday": "(STRFTIME('%w', {x}) + 6) % 7 + 1",
            "month": "STRFTIME('%m', {x}) + 0",
            "hour": "STRFTIME('%H', {x}) + 0",
        },
    ),
    "duckdb": Dialect(
        exponent="e0",
        nan_is_largest=True,
        as_stored="{v}",
        # Time since 1970 is the same in every session's time zone.
        temporal={
            "datetime": ("EPOCH_US({x})", "EPOCH_US(TIMESTAMP '{v}')"),
            "duration": ("{x}", "INTERVAL '{v} seconds'"),
        },
        moment="MAKE_TIMESTAMP(EPOCH_US({x}))",
        # A subquery here would become a join, which may reorder the rows.
        let="[{body}\nFOR scores IN [STRUCT_PACK({scores})]][1]",
        let_score=("s{0} := {1}", "scores['s{0}']"),
    ),
    "postgres": Dialect(
        double="DOUBLE PRECISION",
        string="TEXT",
        nan_is_largest=True,
        as_stored="COALESCE({v}, {x})",  # gives the literal the column's type
        temporal={
            "datetime": ("EXTRACT(EPOCH FROM {x})", "EXTRACT(EPOCH FROM TIMESTAMP '{v}')"),
            "duration": ("{x}", "INTERVAL '{v} seconds'"),
        },
        moment="TO_TIMESTAMP(FLOOR(EXTRACT(EPOCH FROM {x}))) AT TIME ZONE 'UTC'",
        let="(SELECT {body}\nFROM (SELECT {scores} OFFSET 0) AS scores)",
        folds_case=False,
        longest_name=63,
        cuts_names=True,
    ),
    "mysql": Dialect(
        integer="SIGNED",
        string="CHAR",
        exponent="e0",
        exact_text="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
        as_stored="IF(CONCAT({x}) = {x}, {double}, {real})",  # only a FLOAT loses digits as text
        temporal={
            "datetime": ("{x}", "CAST('{v}' AS DATETIME(6))"),
            "time": ("{x}", "CAST('{v}' AS TIME(6))"),
            "duration": (_MYSQL_DURATION, "{seconds}"),
        },
        parts={"weekday": "WEEKDAY({x}) + 1"},
        let=None,  # in MariaDB, a subquery in FROM cannot see the row
        longest_name=64,
    ),
    "tsql": Dialect(
        double="FLOAT",
        exponent="e0",
        booleans=("0", "1"),
        # Every collation ignores spaces at the end, so both sides get a full stop after them.
        exact_text="({x} + N'.') COLLATE Latin1_General_100_BIN2",
        remainder="{} % {}",
        as_stored="{v}",
        temporal={"datetime": ("{x}", "CAST('{v}' AS DATETIME2)")},
        moment="SWITCHOFFSET(CAST({x} AS DATETIMEOFFSET), '+00:00')",
        parts={
            "weekday": "(DATEPART(WEEKDAY, {x}) + @@DATEFIRST + 5) % 7 + 1",
            "month": "DATEPART(MONTH, {x})",
            "hour": "DATEPART(HOUR, {x})",
        },
        string_fixes=(("\\\n", "\\' + N'\n"), ("\\\r", "\\' + N'\r")),
        longest_name=128,
    ),
    "bigquery": Dialect(
        double="FLOAT64",
        string="STRING",
        temporal={
            "date": ("CAST({x} AS DATE)", "'{v}'"),
            "datetime": ("{x}", "'{v}'"),  # a bare literal takes the column's type
            "duration": ("{x}", "CAST('PT{v}S' AS INTERVAL)"),
        },
        parts={"weekday": "MOD(EXTRACT(DAYOFWEEK FROM {x}) + 5, 7) + 1"},
        unquotable=r"[\x00`\\\n\r]",
        not_in_columns=r"""[!"$()*,./;?@\[\\\]^`{}~\x00-\x1f]|.{301}"""
        r"|(?i:^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER))",
    ),
    "snowflake": Dialect(
        nan_is_largest=True, parts={"weekday": "DAYOFWEEKISO({x})"}, let=None, folds_case=False
    ),
    "spark": Dialect(
        string="STRING",
        exponent="e0",
        nan_is_largest=True,
        as_stored="IF(TYPEOF({x}) = 'float', {real}, {double})",
        temporal={"duration": ("{x}", "INTERVAL '{v}' SECOND")},
        parts={"weekday": "WEEKDAY({x}) + 1"},
        let=None,
        string_fixes=(("${", "$\\u007b"),),
        unquotable=r"\x00|\$\{",
    ),
}
