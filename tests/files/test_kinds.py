"""Percentages, booleans, times, letter codes, stray quotes and full stops."""

import csv
import io
import subprocess
import sys
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from treewise import TreewiseError
from treewise.files import read
from treewise.files.style import Style
from treewise.table.schema import Column, Schema, Target
from treewise.workflow.clues import identifier_reason


def for_model(text, *columns, **style):
    return read(io.StringIO(text), schema=Schema(columns), style=Style(**style))


def sheet_of(cells, number_format):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "x")
        sheet.write_column(1, 0, cells, book.add_format({"num_format": number_format}))
    return file.getvalue()


def test_percentages_are_the_numbers_that_a_workbook_stores(parse, column):
    cells = [f"{tenths / 10}%" for tenths in range(1200)]
    assert column(cells)[0] == parse(sheet_of([n / 1000 for n in range(1200)], "0.0%")).frame["x"].to_list()


def test_bare_numbers_for_a_model_of_percentages():
    rate = Column("x", bounds=(0.01, 0.6))
    assert for_model("x\n0.12\n", rate, units={"x": "%"}).frame["x"][0] == 0.12
    with pytest.raises(TreewiseError, match=r"12% or as 0\.12"):
        for_model("x\n12\n", rate, units={"x": "%"})


def test_booleans(column):
    assert column(["True", "FALSE", "", "true", "NA"]) == ([True, False, None, True, None], "")
    for asked in ({"target": "X"}, {"categorical": ["x"]}):
        assert column(["TRUE", "FALSE"], **asked)[0] == ["TRUE", "FALSE"]
    flag = Column("x", "category", (False, True))
    assert for_model("x\nTRUE\nfalse\n", flag).frame["x"].to_list() == [True, False]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["09:05", "23:59:59.5", "0:00"], [time(9, 5), time(23, 59, 59, 500000), time()]),
        (["12:05 AM", "12:05 pm", "3 p.m.", "9:30:00 AM"], [time(0, 5), time(12, 5), time(15), time(9, 30)]),
        (["37:30", "8:00"], [timedelta(hours=37.5), timedelta(hours=8)]),
        (["59:30", "1:02:03"], [timedelta(minutes=59.5), timedelta(seconds=3723)]),
        (["1:23.5", "-0:00:02"], [timedelta(seconds=83.5), timedelta(seconds=-2)]),
        (["-1 days +23:00:00", "2 days, 3:00:00"], [timedelta(hours=-1), timedelta(hours=51)]),
        (["PT1H30M", "P1DT2.5S"], [timedelta(minutes=90), timedelta(days=1, seconds=2.5)]),
    ],
)
def test_times_and_durations(parse, column, cells, values):
    assert column(cells)[0] == values
    trained = parse("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
    known = Column("x", trained.columns[0].kind)
    for cell, value in zip(cells, values, strict=True):  # one row shows less than the training file did
        assert for_model(f"x;y\n{cell};a\n", known, units=trained.style.units).frame["x"][0] == value


def test_times_in_a_workbook(parse):
    assert parse(sheet_of([0.25, 0.5], "h:mm")).frame["x"].to_list() == [time(6), time(12)]
    durations = sheet_of([0.25, 1.5], "[h]:mm")
    assert parse(durations).frame["x"].to_list() == [timedelta(hours=6), timedelta(hours=36)]
    trained = parse(durations, target="x")
    later = read(io.BytesIO(durations), schema=Schema(()), model_target=Target("x"), style=trained.style)
    assert trained.frame["x"].to_list() == later.frame["x"].to_list() == [21600, 129600]


@pytest.mark.parametrize(("top", "letters"), [(16, "ABC"), (22, "XY"), (12, "K"), (40, ["7a", "7b"])])
def test_letters_among_numbered_things_are_categories(column, top, letters):
    cells = [*map(str, range(1, top + 1)), *letters] * 6
    assert column(cells)[0] == cells


@pytest.mark.parametrize("mark", ["X", "unknown", "ND"])
def test_a_mark_among_measurements_is_a_gap(column, mark):
    assert column([*map(str, range(18, 70)), mark] * 6)[0][-2:] == [69, None]


def test_a_closing_full_stop_is_a_stray_spelling(column):
    assert set(column(["male", "female"] * 9 + ["male.", "Female."])[0]) == {"male", "female"}
    assert len(set(column(["<=50K", "<=50K.", ">50K", ">50K."] * 9)[0])) == 2
    band = Column("x", "category", ("high", "low", "misc."))
    assert for_model("x\nhigh.\nLow.\nmisc\n", band).frame["x"].to_list() == ["high", "low", "misc."]


@pytest.mark.parametrize(
    ("pattern", "cell", "value"),
    [
        ("M/d/yyy", "3/2/2016", date(2016, 3, 2)),
        ("d/M/yy", "3/2/16", date(2016, 2, 3)),
        ("yyyy-dd-MM", "2016-03-02", date(2016, 2, 3)),
        ("MM.dd.yyyy", "03.02.2016", date(2016, 3, 2)),
        ("yyyyMMdd", "20160302", date(2016, 3, 2)),
        ("yyyy", "2016", date(2016, 1, 1)),
        ("EEE d MMMM yyyy 'at' h:mm a", "Wed 2 March 2016 at 1:05 PM", datetime(2016, 3, 2, 13, 5)),
        ("yyyy-MM-dd'T'HH:mm:ssZ", "2016-03-02T13:05:00+0100", datetime(2016, 3, 2, 12, 5)),
        ("HH:mm", "13:05", time(13, 5)),
    ],
)
def test_a_declared_date_pattern_decides(parse, pattern, cell, value):
    text = f'@relation r\n@attribute x date "{pattern}"\n@data\n"{cell}"\n?\n'
    assert parse(text).frame["x"].to_list() == [value, None]
    with pytest.raises(TreewiseError, match=r"Line 6 .* does not fit"):
        parse(text + "soon\n")


@pytest.mark.parametrize("copies", [1, 20_000])
def test_single_quotes(parse, copies):
    text = "size,y\n" + "'0.5','a, b'\n'1.5','it''s'\n" * copies
    assert parse(text).frame.rows() == [(0.5, "a, b"), (1.5, "it's")] * copies
    assert parse("word,y\n'tis,a\n'em',b\nso,a\n").frame["word"].to_list() == ["'tis", "'em'", "so"]


@pytest.mark.parametrize(("before", "between"), [(50, 200), (50, 0), (20_000, 3)])
def test_two_stray_quotes_do_not_swallow_rows(parse, before, between):
    rows = "1,u,p\n2,v,q\n"
    with pytest.raises(TreewiseError, match=rf"line {2 * before + 2}\b"):
        parse(f'a,t,y\n{rows * before}1,"big,p\n{rows * between}2,12",q\n{rows}')


def test_text_of_many_lines_is_not_taken_for_rows(parse):
    letter = "Dear Ann, hello\nsee you, soon\nbye"
    assert parse(f'text,y\nshort,a\n"{letter}",b\nother,a\n').frame["text"][1] == letter


def test_a_row_number_needs_no_name():
    assert identifier_reason(pl.Series("column_1", np.random.default_rng(0).permutation(50) + 1))
    assert not identifier_reason(pl.Series("column_1", range(1970, 2020)))


def test_the_csv_module_s_limit_is_left_alone(parse):
    limit = csv.field_size_limit()
    assert len(parse(f"a,b\n{'x' * (limit + 1)},1\n").frame["a"][0]) > limit == csv.field_size_limit()
    code = "import csv; n = csv.field_size_limit(); import treewise.files; assert csv.field_size_limit() == n"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "bands",
    [
        ["<5", "5-9", "10-19", "20+"],
        ["0", "1", "2", "3+"],
        ["2", "3", "4", "5more"],
        ["Under 18", "18 to 24", "25–64", "65 and over"],
        ["less than $9,999", "$10,000 - $99,999", "$100,000 or more"],
        ["0-10k", "10k-50k", "50-100k", ">100k"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["(-inf, 0.5]", "(0.5, 2.25]", "(2.25, 10.0]", "(10.0, inf]"],
        ["[0-10)", "[10-20)", "[90-100)"],
        ["0-9%", "10-49%", "50%+"],
        ["9岁以下", "10-19岁", "20岁以上"],
    ],
)
def test_bands_are_put_in_order(parse, bands):
    reading = parse("x;y\n" + "".join(f"{band};a\n" for band in [*sorted(bands), "NA"] * 5))
    assert reading.frame["x"].dtype == pl.Enum(bands) and reading.notes[-1].kind == "bands"


@pytest.mark.parametrize(
    "cells",
    [
        ["0-1", "0-2", "1-3"],
        ["1-0", "2-1", "3-2"],
        ["1-2 days", "3-4 weeks", "5+ years"],
        ["<5", "5-9", "other"],
    ],
)
def test_what_only_looks_like_bands_has_no_order(parse, cells):
    assert parse("x;y\n" + "".join(f"{cell};a\n" for cell in cells * 5)).frame["x"].dtype == pl.String
