import io
from datetime import datetime

import polars as pl
import pytest

from treewise.table.schema import Column, Schema


@pytest.mark.parametrize(
    "headings",
    [
        'How old are you?,Did you buy?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n',
        '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n',
        ",Response\n",
    ],
)
def test_a_survey_tools_headings_are_not_answers(parse, headings):
    reading = parse(f"Q1,Q2\n{headings}20,no\n30,yes\n40,no\n")
    assert reading.frame.rows() == [(20, "no"), (30, "yes"), (40, "no")]
    assert "second heading" in reading.notes[0]


def test_a_zone_of_one_digit(column):
    assert column(["2024/01/05 3:04:05 PM GMT+1"])[0] == [datetime(2024, 1, 5, 14, 4, 5)]


def test_a_doubtful_century_is_pointed_out(column):
    assert "'13/02/55' as in 2055" in column(["13/02/55", "14/03/85"])[1]
    assert "four digits" not in column(["13/02/2055", "14/03/24"])[1]


def test_gap_codes_among_typed_numbers(parse):
    file = io.BytesIO()
    pl.DataFrame({"a": [1, -999], "b": [-999.0, 0.5]}).write_parquet(file)
    assert parse(file.getvalue(), gaps=("-999", "none")).frame.rows() == [(1, None), (None, 0.5)]


@pytest.mark.parametrize("word", ["naïve", "España", "Århus", "Müller"])
def test_a_few_accents_are_settled_by_the_option_or_by_a_model(parse, word):
    data = f"x,y\nplain,a\nother,a\n{word},a\n".encode("cp1252")
    [note] = parse(data).notes
    assert note.kind == "encoding" and repr(parse(data).frame["x"][2]) in note
    assert parse(data, encoding="cp1252").frame["x"][2] == word
    assert parse(data, schema=Schema((Column("x", "category", (word,)),))).frame["x"][2] == word
