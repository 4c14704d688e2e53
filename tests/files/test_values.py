from datetime import date, datetime

import pytest

from treewise import TreewiseError

MANY = [str(number / 2) for number in range(30)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "+3", "4.0", "1e3"], [1, 2, 3, 4, 1000]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000.0, 1234567.0]),
        (["1.234,5", "2.000", "0,25"], [1234.5, 2000.0, 0.25]),
        (["1\xa0234,5", "1\u202f000", "1 000 000", "1'000"], [1234.5, 1000.0, 1e6, 1000.0]),
        (["−1.5", "(2.50)", "3.25-", "４２"], [-1.5, -2.5, -3.25, 42.0]),
        (["$1,200.50", "-$3", "$ 4", "5"], [1200.5, -3.0, 4.0, 5.0]),
        (["12,5 €", "3 €"], [12.5, 3.0]),
        (["12%", "7.5 %", "0"], [0.12, 0.075, 0.0]),
        (["1.5 kg", "2kg", "3"], [1.5, 2.0, 3.0]),
        (["1,234E-3", "2,5E2"], [0.001234, 250.0]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234", "950"], [1234, 950]),
        (["1", "", "NA", "N/A", "NaN", "null", "?", ".", " ", "2"], [1, *[None] * 8, 2]),
        (["1.5", "None", "-", "2", "3"], [1.5, None, None, 2.0, 3.0]),
        (["0", "1e-7", "1e308", "16777217"], [0.0, 1e-7, 1e308, 16777217.0]),
    ],
)
def test_numbers(column, cells, values):
    found, _ = column(cells)
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "90210", "10001"],
        [f"{number:05}" for number in range(50)],
        ["4111111111111111111", "4111111111111111112"],
        ["Gold", "None", "Silver", "none of these"],
        ["EU", "NA", "APAC"],
        ["NA", "EMEA", "LATAM"],
        ["ZA", "NA", "BW"],
        ["Na", "Cl", "K"],
        ["yes", "no", "TRUE", "FALSE"],
        ["+", "-", "-"],
        ["-", "-", "none"],
        ["AA"] * 81 + ["Aa"] * 18 + ["aa"],
        ["A"] * 10 + ["a"] * 4,
        ["2", "3", "4", "5more"] * 5,
        ["0", "0", "0", "1", "1", "2", "0", "1", "2", "3+"] * 5,
        ["1st", "2nd", "3rd"],
        ["10-14", "15-19", "0-4"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["192.168.1.1", "10.0.0.1"],
        ["$5", "€6", "£7", "$8", "€9", "£1"],
        ["1,2", "1,2,3", "2", "1,3", "2,3,4", "1", "1,2", "1,2,3"],
        ["1:10", "1:20", "1:50", "1:10", "1:100"],
        ["2008-09", "2009-10", "2010-11", "2011-12", "2012-13"],
    ],
)
def test_text_stays_as_written(column, cells):
    assert column(cells)[0] == cells


@pytest.mark.parametrize("levels", [["MALE", "FEMALE"], ["M", "F"], ["YES", "NO"], ["Gold", "Silver"]])
@pytest.mark.parametrize("gap", ["NA", "N/A", "NaN", "null", "?", ".", " "])
def test_gaps_among_words(column, levels, gap):
    assert column([*levels, gap])[0] == [*levels, None]


def test_gaps_can_be_chosen(column):
    assert column(["1", "-999", "2"], gaps=("-999",))[0] == [1, None, 2]
    assert column(["NA", "?", "unknown"], gaps=("unknown",))[0] == ["NA", "?", None]
    assert column(["EU", "NA"], gaps=("NA",))[0] == ["EU", None]


@pytest.mark.parametrize(
    ("cells", "delimiter"), [(["1,234", "2,500"], ";"), (["1.234", "2.500"], ";"), (["1.200", "950"], "\t")]
)
def test_an_unclear_decimal_mark_is_refused(column, cells, delimiter):
    with pytest.raises(TreewiseError, match=f"'{cells[0]}'.*decimal"):
        column(cells, delimiter)
    mark, other = (",", ".") if "," in cells[0] else (".", ",")
    assert column(cells, delimiter, decimal=mark)[0][0] < 2
    assert column(cells, delimiter, decimal=other)[0][0] > 1000


def test_other_columns_settle_the_decimal_mark(parse):
    assert parse("a;b\n3.750;39,1\n3.800;40").frame["a"].to_list() == [3750, 3800]
    assert parse("a;b\n3.750;39.1\n3.800;40").frame["a"].to_list() == [3.75, 3.8]
    assert parse('a,b\n3.750,"39,1"\n3.800,40').frame["a"].to_list() == [3750, 3800]
    assert parse("a\n1,5\n2\n3,25").frame["a"].to_list() == [1.5, 2, 3.25]


@pytest.mark.parametrize("stray", ["12kg", "approx 3", "#DIV/0!", "1..5", "50%", "unknown"])
def test_a_stray_cell_is_a_gap_and_its_row_is_named(column, stray):
    values, notes = column([*MANY[:4], stray, *MANY[4:]])
    assert values[3:6] == [1.5, None, 2]
    assert f"{stray!r} in row 5 (line 6)" in notes
    assert stray in column([*MANY, stray], categorical=["x"])[0]


def test_words_for_nothing_are_named_too(column):
    assert "'none' in row 3" in column(["1", "2", "none", "1"])[1]


def test_a_rare_class_is_not_a_stray(column):
    assert column(["1", "2"] * 40 + ["other"], target="x")[0][-1] == "other"


def test_a_measurement_that_stays_text_is_mentioned(column):
    values, notes = column(MANY + [f"about {word}" for word in "abcdefghijkl"])
    assert values[0] == "0.0" and "'about a' in row 31" in notes


def test_infinity_is_kept_and_placed(column):
    values, notes = column(["1.5", "-inf", "1e999"])
    assert values[1:] == [float("-inf"), float("inf")] and "row 2" in notes


def test_stray_spellings_join(column):
    cells = ["MALE"] * 20 + ["New York"] * 9 + ["Male", "male ", "New  York", "NewYork"]
    values, notes = column(cells)
    assert set(values) == {"MALE", "New York"} and "keep_spellings" in notes
    assert len(set(column(cells, keep_spellings=True)[0])) == 6
    assert set(column(["café", "cafe\u0301", "\xa0café\u200b"])[0]) == {"café"}


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "2024-01-31",
            "2024/1/31",
            "31/01/2024",
            "1/31/2024",
            "31.01.2024",
            "31-01-24",
            "1/31/24",
            "31 Jan 2024",
        ],
        *["31-Jan-24", "January 31st, 2024", "Wed, 31 Jan 2024", "2024年1月31日", "2024-01-31 00:00:00"],
    ],
)
def test_dates(column, cell):
    assert column([cell, "NA", cell])[0] == [date(2024, 1, 31), None, date(2024, 1, 31)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T13:05:00",
        "2024-01-31 13:05",
        "1/31/2024 1:05 PM",
        "2024-01-31T15:05:00+02:00",
        "31.01.2024 13:05:00 UTC",
    ],
)
def test_times(column, cell):
    assert column([cell])[0] == [datetime(2024, 1, 31, 13, 5)]


def test_an_unclear_date_needs_evidence_or_an_option(column, parse):
    with pytest.raises(TreewiseError, match=r"'01/02/2024'.*date_order"):
        column(["01/02/2024", "03/04/2024"])
    assert column(["01/02/2024"], date_order="mdy")[0] == [date(2024, 1, 2)]
    assert column(["01/02/2024", "13/02/2024"])[0][0] == date(2024, 2, 1)
    assert parse("a,b\n01/02/2024,12/25/2024").frame["a"][0] == date(2024, 1, 2)


def test_dates_in_both_orders_are_refused(column):
    with pytest.raises(TreewiseError, match="date_order"):
        column(
            [
                "13/02/2024",
                "02/14/2024",
                "15/02/2024",
                "01/02/2024",
                *[f"{day}/03/2024" for day in range(13, 30)],
            ]
        )


def test_free_text_is_cleaned_too(parse):
    names = "".join(f"name {row},1\n" for row in range(120_000))
    assert parse(f"a,b\n{names} Ann ,1\nN/A,1\n").frame["a"][-2:].to_list() == ["Ann", None]


def test_column_reports(parse):
    size, kind = parse("size;kind\n1,5;a\nNA;b\n1,5;a\n2;a").columns
    assert (size.kind, size.gaps, size.distinct, size.examples) == ("number", 1, 2, ("1.5", "2"))
    assert size.guesses == ("Read 'NA' as missing.", "The decimal mark is a comma.")
    assert (kind.kind, kind.distinct, kind.guesses) == ("category", 2, ())
