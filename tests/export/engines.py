"""Run each export on a table. Every runner returns (predictions, probabilities or None)."""

import ast
import json
import re
import sqlite3
from contextlib import closing
from datetime import date, time, timedelta

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl

from treewise.export.rules import rules_table
from treewise.present.formats import export

_SQL_TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "FLOAT4",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMP",
    pl.Time: "TIME",
    pl.Duration: "INTERVAL",
}
_MYSQL_TYPES = _SQL_TYPES | {pl.Datetime: "DATETIME(6)", pl.Time: "TIME(6)", pl.Duration: "TIME(6)"}


def _create(table, quote='"', types=_SQL_TYPES):
    columns = [
        f"{quote}{name.replace(quote, quote * 2)}{quote} {types.get(dtype.base_type(), 'TEXT')}"
        + "TZ" * bool(getattr(dtype, "time_zone", None))
        for name, dtype in table.schema.items()
    ]
    return f"CREATE TEMPORARY TABLE t ({', '.join(columns)})"


def _query(cursor, tree, dialect, leaves=False):
    """With `leaves`, only each row's leaf."""

    def fetch(query):
        cursor.execute(query)
        return cursor.fetchall()

    if leaves:
        return [row[-1] for row in fetch(export(tree, "sql", dialect=dialect, table="t", leaf=True))]
    predictions = [row[0] for row in fetch(f"SELECT {export(tree, 'sql', dialect=dialect)} FROM t")]
    if tree.is_regression:
        return predictions, None
    rows = fetch(export(tree, "sql", dialect=dialect, table="t", probabilities=True))
    assert [row[-len(tree.classes) - 1] for row in rows] == predictions
    return predictions, [row[-len(tree.classes) :] for row in rows]


def _in_sqlite(cell):
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return cell.isoformat() if isinstance(cell, date | time) else cell


def run_sqlite(tree, table, **options):
    rows = [[*map(_in_sqlite, row)] for row in table.rows()]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_create(table))
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.width)})", rows)
        return _query(connection.cursor(), tree, "sqlite", **options)


def run_duckdb(tree, table, **options):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        connection.from_arrow(table.to_arrow()).create("t")
        return _query(connection, tree, "duckdb", **options)


def run_postgres(tree, table, connection, **options):
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute("SET LOCAL TIME ZONE 9")
        cursor.execute(_create(table))
        with cursor.copy("COPY t FROM STDIN") as copy:
            for row in table.rows():
                copy.write_row(row)
        return _query(cursor, tree, "postgres", **options)


def _in_mysql(cell):
    if isinstance(cell, timedelta):
        seconds, fraction = divmod(abs(cell) // timedelta(microseconds=1), 10**6)
        return f"{'-' * (cell.days < 0)}{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{fraction:06}"
    return cell if cell == cell else None  # MySQL has no NaN


def run_mysql(tree, table, connection, **options):
    rows = [[*map(_in_mysql, row)] for row in table.rows()]
    with connection.cursor() as cursor:
        cursor.execute("DROP TEMPORARY TABLE IF EXISTS t")
        cursor.execute(_create(table, "`", _MYSQL_TYPES))
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * table.width)})", rows)
        return _query(cursor, tree, "mysql", **options)


def python_module(tree):
    module = {}
    exec(export(tree, "python"), module)
    return module


def run_python(tree, table):
    module, rows = python_module(tree), table.to_dicts()
    probabilities = None if tree.is_regression else [[*module["predict_proba"](row).values()] for row in rows]
    return [*map(module["predict"], rows)], probabilities


def run_onnx(tree, table):
    data = export(tree, "onnx")
    onnx.checker.check_model(data, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(data, options)
    missing_text = session.get_modelmeta().custom_metadata_map["missing_text"]
    ticks = {pl.Time: 1000, pl.Duration: 10**6}
    feed = {
        cells.name: cells.fill_null(missing_text).to_numpy()
        if cells.dtype == pl.String
        else cells.to_physical().cast(pl.Float64).to_numpy() / ticks.get(cells.dtype.base_type(), 1)
        for cells in table
    }
    predictions, *probabilities = session.run(None, feed)
    return predictions.tolist(), probabilities[0] if probabilities else None


_TEXT = r'(?:"(?:\\.|[^"\\])*"|[^"].*?)'
_SET = rf"\{{{_TEXT}(?:, {_TEXT})*?\}}"
_GAPS = rf"missing or not one of {_SET}|missing or unseen|missing"
_CLAUSE = re.compile(
    rf"(?:(?P<low>[-\d][-+.:e\d days]*) < )?(?P<name>{_TEXT}) "
    rf"(?:(?P<sign><=|>|=|!=) (?P<value>{_TEXT})|is (?P<no>not )?one of (?P<set>{_SET})"
    rf"|is (?P<present>present)|is \(no value\)|is (?P<only>{_GAPS})(?: \(\S+%\))?)"
    rf"(?: \((?:or|\S+% if) (?P<gaps>{_GAPS})\))?(?: AND |$)"
)


def _unquote(text):
    if not text.startswith('"'):
        return text
    return re.sub(r'\\(u[0-9a-f]{4}|[bfnrt"\\])', lambda found: json.loads(f'"{found[0]}"'), text[1:-1])


def _members(listing):
    return {_unquote(found[1]) for found in re.finditer(rf"({_TEXT})(?:, |$)", listing[1:-1])}


def _shown(cell):
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _duration(text):
    sign, days, *clock = re.fullmatch(r"(-?)(?:(\d+) days? ?)?(?:(\d+):(\d+):(.+))?", text).groups("0")
    hours, minutes, seconds = map(float, clock)
    return timedelta(int(days), seconds, minutes=minutes, hours=hours) * (-1 if sign else 1)


def _parser(cell):
    """What reads a threshold for such a cell."""
    return _duration if isinstance(cell, timedelta) else getattr(type(cell), "fromisoformat", float)


def _read_clause(clause, column, cell, share):
    """How much of a cell passes, for a person who has only the words and the list of categories."""
    gaps = clause["gaps"] or clause["only"] or ""
    if cell is None or cell != cell:
        return share * bool(gaps)
    if not column.is_category:
        parse = _parser(cell)
        if not clause["sign"]:
            return bool(clause["present"])
        cell = float(cell) if column.kind == "number" else cell
        is_above = cell > parse(clause["value"])
        return (
            is_above
            if clause["sign"] == ">"
            else not is_above and not (clause["low"] and cell <= parse(clause["low"]))
        )
    listed = (
        _members(clause["set"]) if clause["set"] else {_unquote(clause["value"])} if clause["sign"] else set()
    )
    if clause["no"] or clause["sign"] == "!=":
        return _shown(cell) not in listed
    if _shown(cell) in listed:
        return 1
    if "not one of" in gaps:
        return share * (_shown(cell) not in _members(gaps.removeprefix("missing or not one of ")))
    return share * ("unseen" in gaps and cell not in column.categories)


def run_rules(tree, table):
    """Follow the words in the rules table."""
    columns, rules = {column.name: column for column in tree.schema.columns}, rules_table(tree)
    matches = np.ones((table.height, rules.height))
    for position, rule in enumerate(rules.iter_rows(named=True)):
        clauses = list(_CLAUSE.finditer(rule["conditions"]))
        assert ("".join(clause[0] for clause in clauses) or "always") == rule["conditions"]
        shares = json.loads(rule["gap_shares"]) if tree.blends else [1] * len(clauses)
        for clause, share in zip(clauses, shares, strict=True):
            name, rows = _unquote(clause["name"]), np.flatnonzero(matches[:, position])
            matches[rows, position] *= [
                _read_clause(clause, columns[name], cell, share) for cell in table[name][rows]
            ]
    np.testing.assert_allclose(matches.sum(axis=1), 1)
    if tree.is_regression:
        return (matches @ rules["prediction"].to_numpy()).tolist(), None
    probabilities = matches @ rules.select(pl.col("^probability_(?s:.*)$")).to_numpy()
    if tree.blends:
        return [tree.classes[label] for label in tree.decide(probabilities)], probabilities
    return rules["prediction"][matches.argmax(axis=1)].to_list(), probabilities


def run_dict(tree, table):
    nested = ast.literal_eval(export(tree, "dict", gaps=True))
    return [_walk_dict(nested, row) for row in table.to_dicts()], None


def _walk_dict(nested, row):
    while isinstance(nested, dict):
        (name, branches), (_, for_gaps) = nested.items()
        taken = [key for key in branches if _dict_key_takes(key, row[name])]
        nested = branches[taken[0] if taken else for_gaps]
    return nested


def _dict_key_takes(key, cell):
    if key is None or cell is None or cell != cell:
        return False
    if isinstance(key, str) and not isinstance(cell, str):
        sign, _, limit = key.partition(" ")
        parse = _parser(cell)
        return key == "present" or (cell > parse(limit)) == (sign == ">")
    return cell in key if isinstance(key, tuple) else cell == key


RUNNERS = {
    "sqlite": run_sqlite,
    "duckdb": run_duckdb,
    "python": run_python,
    "onnx": run_onnx,
    "rules": run_rules,
}
