import gzip
import io
import json
import random
import sys
import zipfile
from datetime import date

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import treewise as tw
from treewise import TreewiseError
from treewise.files import ReadingNote, read


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for position, row in enumerate(rows):
                sheet.write_row(position + 1, 2, row)
    return file.getvalue()


def test_reference_tables_have_their_listed_types(shared):
    for name, entry in json.loads((shared / "suite/index.json").read_text()).items():
        reading = read(shared / "suite" / entry["file"])
        features = reading.frame.drop(entry["target"])
        texts = {column.name for column in features if column.dtype in (pl.String, pl.Enum)}
        assert texts == set(entry["categorical"]) - set(entry.get("categorical_that_look_numeric", ())), name
        assert (features.height, sum(features.null_count().row(0))) == (
            entry["rows"],
            entry["missing_cells"],
        ), name
        assert {note.kind for note in reading.notes} <= {"bands"}, name


def test_both_penguin_files_agree(shared):
    raw, kaggle = (read(shared / "seed" / name).frame for name in ("penguins-raw.csv", "penguins_lter.csv"))
    assert raw.schema == kaggle.schema
    for name in ("Date Egg", "Sex", "Body Mass (g)"):
        assert raw[name].sort().equals(kaggle[name].sort())


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "色泽,根蒂,好瓜\n青绿,蜷缩,是\n乌黑,稍蜷,否\n浅白,硬挺,否\n"),
        ("big5", "天氣,溫度,打球\n晴天,炎熱,否\n陰天,涼爽,是\n下雨,溫暖,是\n"),
        ("shift_jis", "天気,気温,ゴルフ\n晴れ,暑い,しない\n曇り,涼しい,する\n雨,暖かい,する\n"),
        ("cp1252", "qualité;Größe\ntrès élevée;groß\nmédiocre à 5 €;klein\n"),
        ("utf-8", "a,b\n" + "plain,text\n" * 50_000 + "café crème,déjà vu\n"),
        *[
            (encoding, "a\tb\nx\ty\nz\tw\n")
            for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-8-sig", "utf-32")
        ],
    ],
    ids=lambda value: value[:9],
)
def test_encodings(parse, encoding, text):
    assert parse(text.encode(encoding)).frame.equals(parse(text).frame)
    assert parse(text.encode(encoding), encoding=encoding).frame.equals(parse(text).frame)


def test_standard_input_and_open_files(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a,b\n1,x\n"))))
    assert tw.read_table("-").rows() == tw.read_table(io.StringIO("a,b\n1,x\n")).rows() == [(1, "x")]


def test_read_table_warns_of_guesses_and_takes_options():
    with pytest.warns(ReadingNote, match="Title"):
        tw.read_table(io.StringIO("Title\na,b\n1,x\n"))
    assert tw.read_table(io.StringIO("a,b\n1.0,2\n"), categorical=["a"]).row(0) == ("1", 2)
    with pytest.raises(TreewiseError, match="Did you mean 'delimiter'"):
        tw.read_table("any.csv", delimeter=";")


def test_workbook_cells(parse):
    rows = [["Title"], [], ["n", "f", "code", "day", "flag", "typed"]]
    rows += [
        [1, 1.234, "007", date(2024, 1, 2), True, "2,5"],
        [2, 2.5, "010", date(2024, 3, 4), False, 1.234],
    ]
    assert parse(workbook(data=rows)).frame.rows() == [
        (1, 1.234, "007", date(2024, 1, 2), True, 2.5),
        (2, 2.5, "010", date(2024, 3, 4), False, 1.234),
    ]


def test_a_merged_cell_fills_its_rows(parse):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:B1", "Title")
        sheet.write_row("A2", ["site", "n"])
        sheet.merge_range("A3:A4", "north")
        sheet.write_column("B3", [1, 2])
    assert parse(file.getvalue()).frame.rows() == [("north", 1), ("north", 2)]


def test_sheets(parse):
    data = workbook(empty=[], about=[["Read me"]], first=[["a", "b"], [1, 2]], second=[["a", "y"], [3, 4]])
    assert parse(data).frame.row(0) == (1, 2) and "sheet" in parse(data).notes[0]
    for choice in ({"sheet": "second"}, {"sheet": 4}, {"target": "y"}):
        assert parse(data, **choice).frame.row(0) == (3, 4)
    with pytest.raises(TreewiseError, match="Did you mean 'second'"):
        parse(data, sheet="secnod")
    with pytest.raises(TreewiseError, match="empty"):
        parse(data, sheet="empty")


def test_parquet_from_pandas(parse):
    frame = pd.DataFrame(
        {
            "whole": [1.0, None],
            "level": pd.Categorical(["1", "NA"]),
            "when": pd.to_datetime(["2024-01-31 12:00+02:00", None]),
            "flag": [True, False],
            "nested": [[1], [2]],
        },
        index=[7, 3],
    )
    reading = parse(frame.to_parquet(index=True))
    assert reading.frame.dtypes == [pl.Int64, pl.String, pl.Datetime("us"), pl.Boolean]
    assert reading.frame["level"].to_list() == ["1", "NA"] and reading.frame["when"][0].hour == 10


def test_arff(parse):
    text = """% A comment
@RELATION test
@attribute 'body mass' NUMERIC
@attribute level{1, 2, NA}
@attribute remark string % why
@attribute day date "yyyy-MM-dd"
@data
1.234, 2, 'it\\'s, 5%', 2024-01-31
?,NA,'?',? % another
{2 x, 3 "2024-02-01"}
"""
    frame = parse(text).frame
    assert frame.columns == ["body mass", "level", "remark", "day"]
    assert frame.rows() == [
        (1.234, "2", "it's, 5%", date(2024, 1, 31)),
        (None, "NA", "?", None),
        (0, "1", "x", date(2024, 2, 1)),
    ]
    with pytest.raises(TreewiseError, match="Line 11 has 2 values"):
        parse(text + "1,2\n")


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.csv", "a,b\n1,2\n")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n , \n", "empty"),
        (b"a,b\n", "no rows"),
        (b"@relation x\n@attribute a real\n@data\n", "no rows"),
        (random.Random(0).randbytes(5000), "binary"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "binary"),
        (b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\n", "not a table"),
        (b'[{"a": 1, "b": 2]', "not valid JSON"),
        (gzip.compress(b"a,b\n1,2\n")[:-6], "cut short"),
        (b"PAR1\x15\x00\x15", "cut short"),
        (zipped(), "unpack"),
        (workbook(data=[["a"], [1]])[:-200], "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(parse, content, message):
    with pytest.raises(TreewiseError, match=message):
        parse(content)


@pytest.mark.parametrize(
    "options",
    [
        *[{"encoding": name} for name in ("klingon", "ascii", "hex")],
        *[{"delimiter": "::"}, {"decimal": ";"}, {"date_order": "dm"}, {"header": None}],
        *[{"header_row": 0}, {"header_row": 9}, {"categorical": ["bb"]}],
    ],
)
def test_bad_options(parse, options):
    with pytest.raises(TreewiseError):
        parse("a,b\né,2\n", **options)


def test_bad_paths(tmp_path):
    (tmp_path / "birds.csv").touch()
    with pytest.raises(TreewiseError, match=r"Did you mean 'birds\.csv'"):
        read(tmp_path / "bird.csv")
    with pytest.raises(TreewiseError, match="Cannot read"):
        read(tmp_path)
