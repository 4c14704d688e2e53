import io
from datetime import datetime

import polars as pl
import pytest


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


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *[("cp1252", words) for words in ("naïve", "España", "£20", "Århus,café", "Müller,São Paulo,€")],
        ("cp1251", "мужской,женский,Москва"),
    ],
)
def test_a_few_words_beyond_ascii(parse, encoding, words):
    cells = words.split(",")
    text = "x,y\n" + "".join(f"{cell},a\n" for cell in ["plain", "other", "more", *cells])
    assert parse(text.encode(encoding)).frame["x"].to_list()[3:] == cells
