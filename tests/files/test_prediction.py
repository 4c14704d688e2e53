import csv
import io
from datetime import date

import numpy as np
import pytest

from treewise.files.write import predictions_csv, spreadsheet_safe
from treewise.table.encode import encode
from treewise.table.schema import Column, Schema, Target

SCHEMA = Schema(
    (
        Column("Body Mass"),
        Column("sex", "category", ("FEMALE", "MALE")),
        Column("zip", "category", ("01234", "90210")),
        Column("class", "category", (1, 2, 3)),
        Column("region", "category", ("EU", "NA")),
        Column("day", "date"),
    )
)
HEADER = "Body Mass;sex;zip;class;region;day\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "3750.5;MALE;90210;1;NA;2024-01-31",
        HEADER + "3.750,5; male ;90210.0;1,0;NA;31/01/2024",
        "DAY;extra;region;class;zip;Sex;body_mass\n31 Jan 2024;1,234;NA;01;90210;MALE;3750,5",
    ],
)
def test_the_schema_decides(parse, text):
    frame = parse(text, schema=SCHEMA).frame
    assert frame.select(SCHEMA.names).row(0) == (3750.5, "MALE", "90210", 1, "NA", date(2024, 1, 31))


def test_empty_columns_and_unseen_values(parse):
    frame = parse(HEADER + ";NA;1234;crew;;\n?;other;5;2;;", schema=SCHEMA).frame
    assert frame.rows() == [(None, None, "01234", "crew", None, None), (None, "other", "5", "2", None, None)]
    assert encode(frame, SCHEMA, range(6)).unseen == {"sex": 1, "zip": 1, "class": 1}


def test_the_target_is_typed_like_the_classes(parse):
    assert parse("y\n1\n2.0", schema=SCHEMA, model_target=Target("y", ("1", "2", "x"))).frame[
        "y"
    ].to_list() == ["1", "2"]


def test_a_one_row_file_of_words(parse):
    schema = Schema(
        (Column("a", "category", ("a", "b")), Column("b", "category", ("a", "b")), Column("n"), Column("m"))
    )
    assert parse("a,b,n,m\na,b,,\n", schema=schema).frame.rows() == [("a", "b", None, None)]


def test_every_row_keeps_its_place(parse):
    assert parse(HEADER + "1;MALE;;;;\n;;;;;\n\n2;MALE;;;;\n;;;;;\n\n", schema=SCHEMA).frame[
        "Body Mass"
    ].to_list() == [1, None, 2, None]
    assert parse("Body Mass\n1\n\n2\n", schema=SCHEMA).frame["Body Mass"].to_list() == [1, None, 2]


def test_a_spreadsheet_s_leftover_rows_are_not_predicted(parse):
    assert parse(HEADER + "1;MALE;;;;\n" + ";;;;;\n" * 5, schema=SCHEMA).frame.height == 1
    assert parse(HEADER + ";;;;;\n" * 2, schema=SCHEMA).frame.height == 2


def test_cells_pass_through_unchanged(parse):
    rows = [
        ["", "Body Mass", "sex", "sex", "prediction", "=note"],
        ["0", " 1.50", "male", "NA", "007", "=1+1"],
        ["1", "", 'a "b",\nc', "", "1e3", "é"],
    ]
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    added = {"prediction": np.array(["=cmd()", "-"], dtype=object), "@share": np.array([-0.5, 1.0])}
    written = predictions_csv(parse(file.getvalue(), schema=SCHEMA), added).decode()
    extra = [["prediction_2", "'@share"], ["'=cmd()", "-0.5"], ["-", "1.0"]]
    assert list(csv.reader(io.StringIO(written))) == [
        row + more for row, more in zip(rows, extra, strict=True)
    ]


def test_only_formulas_are_escaped():
    for text in ("+", "-", "-1.5", "+3", "-1e-3", "<=50K", "a=b"):
        assert spreadsheet_safe(text) == text
    for text in ("=A1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"):
        assert spreadsheet_safe(text) == "'" + text
