import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import sqlglot
from export.engines import run_sqlite
from export.samples import AWKWARD, COLUMNS, assert_agrees, probe_rows, random_tree
from sqlglot import exp

from treewise.errors import TreewiseError
from treewise.export import DIALECTS
from treewise.export.sql.syntax import Syntax, chain
from treewise.learn import training as train
from treewise.learn.parameters import Settings
from treewise.present.formats import export
from treewise.table.schema import Column, Schema


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.mark.parametrize("blend", [0, 1])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_as_one_query_on_the_right_columns(dialect, blend):
    columns = (Column('a "b" [c]'), COLUMNS[3], *COLUMNS[5:])
    tree = random_tree(1, classes=("a'", "b\\", "c"), blend=blend, splits=10, columns=columns)
    added = {
        "probabilities": True,
        "leaf": True,
        "columns": {'a "b" [c]': "a"} if dialect == "bigquery" else {},
    }
    (query,) = sqlglot.parse(export(tree, "sql", dialect=dialect, table="s.t", **added), dialect)
    named = {column.name for column in query.find_all(exp.Column) if column.this.quoted}
    assert set() < named <= {"a", *tree.schema.names}
    assert len(query.expressions) == 6


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_stays_text(dialect):
    for text in AWKWARD:
        if dialect not in {"a\\\nb": "tsql", "${x}": "spark"}.get(text, ""):
            assert sqlglot.parse_one(Syntax(dialect, {}, Schema(())).literal(text), dialect).name == text


def test_case_is_not_nested():
    query = sqlglot.parse_one(export(random_tree(0, splits=60), "sql"), "sqlite")
    assert len(list(query.find_all(exp.Case))) == 1


@pytest.mark.parametrize(
    ("dialect", "exact"), [("mysql", "AS BINARY) = 'a'"), ("tsql", "COLLATE Latin1_General_100_BIN2 = N'a.'")]
)
def test_default_collations_are_overridden(dialect, exact):
    assert Syntax(dialect, {"x": "x"}, Schema(())).among(Column("x", "category", ("a",)), [0]).endswith(exact)


def test_sqlite_reads_every_number_back_exactly(sqlite):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-30, 30, 3000)
    for value in [*values.tolist(), 0.0, 5e-324, 2.0**-30, -np.finfo(float).max.item()]:
        assert sqlite.execute(f"SELECT {Syntax('sqlite', {}, Schema(())).number(value)}").fetchone() == (
            value,
        )


def test_an_absent_column_is_an_error_in_sqlite(sqlite):
    expression = export(random_tree(0, splits=3, columns=(Column("length"),)), "sql")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite.execute(f"SELECT {expression} FROM (SELECT 1 AS width)")


def test_long_chains_stay_within_the_limit_on_depth(sqlite):
    assert sqlite.execute(f"SELECT {chain(['1'] * 3000, ' + ')}").fetchone() == (3000,)


def test_a_blend_of_many_leaves():
    tree = random_tree(0, classes=("a", "b", "c"), blend=1, splits=300, columns=COLUMNS[:3])
    rows = probe_rows(tree, rows=20)
    assert_agrees(tree, rows, *run_sqlite(tree, rows))


def test_a_wide_blend_grows_with_its_leaves():
    table = pl.DataFrame({"code": [f"c{row // 2}" for row in range(600)], "x": [0.0, 1.0] * 300})
    y = np.arange(600) // 2 % 3 + np.arange(600) % 2
    tree = train.fit(table, y, Settings("id3", missing="fractional"), "classification").tree
    assert tree.n_children[0] == 300
    assert len(export(tree, "sql")) < 1000 * tree.n_leaves
    rows = probe_rows(tree, rows=40)
    assert_agrees(tree, rows, *run_sqlite(tree, rows))


def test_more_classes_than_a_function_takes_arguments():
    tree = random_tree(0, classes=tuple(range(140)), blend=1, splits=2, columns=(Column("x"),))
    rows = probe_rows(tree, rows=20)
    assert_agrees(tree, rows, *run_sqlite(tree, rows))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ((Column("x"),), {"dialect": "postgresql"}, "Did you mean 'postgres'"),
        ((Column("x"),), {"dialekt": "sqlite"}, "no option 'dialekt'"),
        ((Column("x"), Column("X")), {}, "differs only in case"),
        ((Column("a`b"),), {"dialect": "bigquery"}, "cannot be a name in bigquery"),
        ((Column("mass (g)"),), {"dialect": "bigquery"}, r"columns=\{'mass \(g\)': 'its_name'"),
        ((Column("é" * 32 + "a"), Column("é" * 32 + "b")), {"dialect": "postgres"}, "first 63 bytes"),
        ((Column("x"), Column("y")), {"columns": {"x": "y"}}, "has the same name"),
        ((Column("mass"),), {"columns": {"mas": "m"}}, "Did you mean 'mass'"),
        ((Column("x"),), {"columns": ["x"]}, "must map"),
        ((Column("x"),), {"case": "title"}, "'lower' or 'upper'"),
        ((Column("x", "category", ("\0a", "\0b")),), {}, "NUL"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(TreewiseError, match=message):
        export(random_tree(0, columns=columns), "sql", **options)
