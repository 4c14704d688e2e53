"""SQL gives the model's answer however a database names and stores the same values."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from export.engines import run_duckdb, run_postgres, run_sqlite
from export.samples import COLUMNS, assert_agrees, expected, probe_rows, random_tree

import treewise as tw
from treewise.present.formats import export
from treewise.table.schema import Column
from treewise.tree import predict
from treewise.tree.nodes import Split


def check_stored(run, tree, values, stored):
    """The export on `stored` agrees with `predict` on `values`."""
    assert len(set(expected(tree, values)[0])) > 1
    assert_agrees(tree, values, *run(tree, stored))


def memorised(table):
    """A tree that tells every value from its neighbours."""
    return tw.TreeRegressor("cart").fit(table, np.arange(len(table), dtype=float)).tree_


@pytest.mark.parametrize("blend", [0, 0.7, 1])
@pytest.mark.parametrize("seed", range(3))
def test_leaves_are_numbered_as_apply_numbers_them(run_sql, seed, blend):
    tree = random_tree(seed, blend=blend)
    rows = probe_rows(tree)
    assert run_sql(tree, rows, leaves=True) == predict.apply(tree, predict.features_for(tree, rows)).tolist()


@pytest.mark.parametrize("categories", [(False, True), ("False", "True"), ("FALSE", "TRUE")])
@pytest.mark.parametrize("stored", [(False, True), (0, 1), (0.0, 1.0), ("False", "True"), ("false", "TRUE")])
def test_true_and_false_however_they_are_stored(run_sql, categories, stored):
    values = pl.DataFrame({"paid": [*categories, None]})
    check_stored(run_sql, memorised(values), values, pl.DataFrame({"paid": [*stored, None]}))


def test_two_spellings_of_true_stay_apart(run_sql):
    values = pl.DataFrame({"paid": ["True", "true", "False"]})
    check_stored(run_sql, memorised(values), values, values)


@pytest.mark.parametrize(
    "settings",
    [{"algorithm": "c45"}, {"algorithm": "cart"}, {"algorithm": "id3", "categorical_features": "all"}],
)
def test_decimals_stored_in_four_bytes(run_sql, settings):
    if run_sql is run_sqlite:
        pytest.skip("every float in SQLite has eight bytes")
    tenths = np.arange(-40, 40) / 10
    values = pl.DataFrame({"x": tenths})
    train = np.repeat(np.arange(0, 80, 2), 3)  # a midpoint is then a value that was left out
    tree = tw.TreeClassifier(**settings).fit(values[train], train // 6).tree_
    check_stored(run_sql, tree, values, values.cast(pl.Float32))
    # Eight bytes can hold the number that four round a decimal to, and there it is another number.
    widened = values.cast(pl.Float32).cast(pl.Float64)
    check_stored(run_sql, tree, widened, widened)


def test_a_model_grown_on_four_byte_floats(run_sql):
    values = pl.DataFrame(
        {"x": (np.float32(0.6).view(np.int32) + np.arange(40, dtype=np.int32)).view(np.float32)}
    )
    check_stored(run_sql, memorised(values), values, values)


@pytest.mark.parametrize(
    ("hours", "write"),
    [
        (0, lambda moment: moment.isoformat().replace("+00:00", "Z")),
        (0, lambda moment: moment.isoformat(" ").removesuffix(":00")),
        (5.5, datetime.isoformat),
        (-8, lambda moment: moment.strftime("%Y-%m-%d %H:%M:%S.%f %z")),
    ],
)
def test_sqlite_reads_datetimes_with_a_zone(hours, write):
    tree = random_tree(0, classes=(), columns=(Column("when", "datetime"),))
    values = probe_rows(tree)
    zone = timezone(timedelta(hours=hours))
    texts = [moment and write(moment.replace(tzinfo=UTC).astimezone(zone)) for moment in values["when"]]
    check_stored(run_sqlite, tree, values, pl.DataFrame({"when": texts}))


def test_sqlite_reads_clock_text():
    texts = ["-1:30:00", "-0:00:01.5", "0:00:00", "9:05", "09:05:01", "100:00:00"]
    seconds = [-5400, -1.5, 0, 32700, 32701, 360000]
    waits = pl.DataFrame({"x": [timedelta(seconds=count) for count in seconds]})
    check_stored(run_sqlite, memorised(waits), waits, pl.DataFrame({"x": texts}))
    times = waits[2:5].select((pl.col("x") + datetime(2000, 1, 1)).dt.time())
    check_stored(run_sqlite, memorised(times), times, pl.DataFrame({"x": texts[2:5]}))


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_session_time_zone_does_not_matter(engine, request):
    tree = random_tree(0, classes=(), columns=(Column("when", "datetime"),))
    values = probe_rows(tree)
    zoned = values.select(pl.col("when").dt.replace_time_zone("UTC"))
    if engine == "duckdb":
        assert_agrees(tree, values, *run_duckdb(tree, zoned))
    else:
        assert_agrees(tree, values, *run_postgres(tree, zoned, request.getfixturevalue("postgres")))


def test_a_postgres_table_made_without_quotes(postgres):
    columns = (Column("Größe"), Column("Mass (g)"), COLUMNS[5])
    tree = random_tree(0, columns=columns)
    rows = probe_rows(tree)
    options = {"case": "lower", "columns": {"Mass (g)": "mass"}}
    with postgres.transaction(force_rollback=True), postgres.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE Birds (Größe FLOAT8, Mass FLOAT8, Scores BOOLEAN)")
        cursor.executemany("INSERT INTO Birds VALUES (%s, %s, %s)", rows.rows())
        found = cursor.execute(export(tree, "sql", dialect="postgres", table="Birds", **options)).fetchall()
    assert_agrees(tree, rows, [row[-1] for row in found])


@pytest.mark.parametrize(
    ("dialect", "classes", "names"),
    [
        ("bigquery", ("A+", "A-"), ["probability_A_", "probability_A__2"]),
        ("sqlite", ("A", "a"), ["probability_A", "probability_a_2"]),
        (
            "postgres",
            ("x" * 60 + "a", "x" * 60 + "b"),
            ["probability_" + "x" * 51, f"probability_{'x' * 49}_2"],
        ),
    ],
)
def test_added_columns_have_names_of_their_own(dialect, classes, names):
    tree = random_tree(0, classes=classes, columns=(Column("Prediction"), Column("prediction_2")))
    query = export(tree, "sql", dialect=dialect, probabilities=True, leaf=True)
    assert re.findall(r' AS ["`](.*)["`],?\n', query) == ["prediction_3", *names, "leaf"]


def test_a_duration_threshold_finer_than_a_microsecond(run_sql):
    tree = random_tree(0, classes=(), splits=1, columns=(Column("x", "duration"),))
    tree = replace(tree, split=np.array([Split.THRESHOLD, 0, 0]), threshold=np.array([1.0000007, 0, 0]))
    values = pl.DataFrame({"x": [timedelta(seconds=1), timedelta(seconds=1, microseconds=1)]})
    check_stored(run_sql, tree, values, values)
