"""JSON, statistical packages, Parquet as other tools write it, OpenDocument, and files that expand."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import treewise as tw
from treewise import TreewiseError
from treewise.files import read
from treewise.table.schema import Column, Schema

TABLE = pd.DataFrame({"n": [1.234, None, 3.5], "word": ["a", "b", None], "flag": [True, False, True]})
ROWS = [(1.234, "a", True), (None, "b", False), (3.5, None, True)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_json(orient="records", lines=True),
        TABLE.to_json(orient="records", indent=2),
        *[TABLE.to_json(orient=orient) for orient in ("records", "columns", "index", "split")],
        TABLE.to_json(orient="table", index=False),
        json.dumps(TABLE.to_dict("list")),
        '\ufeff\n{"n":1.234,"word":"a","flag":true}\r\n\r\n{"flag":false,"word":"b"}\n{"n":3.5,"flag":true}',
    ],
)
def test_json(parse, pack, text):
    assert parse(pack(text.encode())).frame.rows() == ROWS


def test_json_objects_lists_and_long_codes(parse):
    reading = parse(
        '{"home": {"city": "Rome"}, "tags": [1], "id": 9007199254740993}\n{"home": {"city": "Oslo"}}'
    )
    assert reading.frame.to_dict(as_series=False) == {
        "home.city": ["Rome", "Oslo"],
        "id": ["9007199254740993", None],
    }
    assert "'tags'" in reading.notes[0]
    assert parse('{"a": 1, "b": "x"}\n').frame.rows() == [(1, "x")]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"a":1}\n{"a":2}\n{"a":', "Line 3 is not valid"), ('{"a":1}\n[2]', "Line 2"), ("[[1, 2]]", "records")],
)
def test_bad_json(parse, text, message):
    with pytest.raises(TreewiseError, match=message):
        parse(text)


@pytest.fixture(params=["sav", "dta"])
def survey(request, tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = pd.DataFrame(
        {
            "risk": [3, 1, 2, np.nan] * 5,
            "scale": [1, 2, 3, 5] * 5,
            "age": [99, *range(20, 39)],
            "day": date(2024, 1, 2),
        }
    )
    labels = {
        "risk": {1: "low", 2: "medium", 3: "high"},
        "scale": {1: "no", 5: "yes"},
        "age": {99: "refused"},
    }
    getattr(pyreadstat, f"write_{request.param}")(
        table, str(tmp_path / "survey"), variable_value_labels=labels
    )
    return tmp_path / "survey"


def test_value_labels_give_names_and_order(survey, parse):
    reading = read(survey)
    risk, scale = pl.Enum(["low", "medium", "high"]), pl.Enum(["no", "2", "3", "yes"])
    assert reading.frame.dtypes == [risk, scale, pl.Int64, pl.Date]
    assert reading.frame["risk"][:4].to_list() == ["high", "low", "medium", None]
    assert "99 is 'refused'" in reading.notes[0]
    assert parse(survey.read_bytes(), gaps=["refused", "3"]).frame.row(0)[:3] == (None, "no", None)
    known = Schema((Column("risk"), Column("scale", "category", ("no", "yes"))))
    assert read(survey, schema=known).frame.row(0)[:2] == (3, "no")
    with pytest.raises(TreewiseError, match="damaged"):
        parse(survey.read_bytes()[:200])


def test_the_stats_extra_is_named(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(TreewiseError, match=r"treewise\[stats\]"):
        read(survey)


def test_sas_transport(tmp_path):
    pytest.importorskip("pyreadstat").write_xport(TABLE[["n", "word"]], str(tmp_path / "t.xpt"))
    assert read(tmp_path / "t.xpt").frame.rows() == [row[:2] for row in ROWS]


def test_a_partitioned_folder(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3], "year": [2023, 2024, 2024], "city": ["São Paulo", "a/b", None]})
    table.to_parquet(folder := tmp_path / "k=v", partition_cols=["year", "city"])
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.crc").write_text("x")
    (folder / "_temporary").mkdir()
    (folder / "_temporary" / "part-0.parquet").write_text("x")
    assert sorted(tw.read_table(folder).rows()) == [(1, 2023, "São Paulo"), (2, 2024, "a/b"), (3, 2024, None)]
    (folder / "_delta_log").mkdir()
    with pytest.raises(TreewiseError, match="Delta"):
        read(folder)


@pytest.mark.parametrize(
    "frequency", ["M", "2M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "W-MON", "D", "h", "min"]
)
def test_periods_are_read_as_their_starts(parse, frequency):
    periods = pd.period_range("1969-10-01", periods=20, freq=frequency).insert(2, None)
    found = parse(pd.DataFrame({"p": periods}).to_parquet()).frame["p"].cast(pl.Datetime("us"))
    assert found.equals(pl.Series(periods.start_time).cast(pl.Datetime("us")))


@pytest.mark.parametrize("int96", [True, False])
def test_timestamps(parse, int96):
    moments = [datetime(2020, 1, 1, 1), None, *[datetime(1500, 1, 2), datetime(9999, 12, 31)] * int96]
    table = pa.table({"t": pa.array(moments, pa.timestamp("us" if int96 else "ns"))})
    pq.write_table(table, file := io.BytesIO(), use_deprecated_int96_timestamps=int96)
    assert parse(file.getvalue()).frame["t"].to_list() == moments


@pytest.mark.parametrize("index", [[5, 5, 2], ["a", "b", "c"], [0.5, 1, 2], pd.date_range("2024", periods=3)])
def test_a_saved_index_is_not_a_column(parse, index):
    assert parse(TABLE.set_axis(index).to_parquet()).frame.rows() == ROWS


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(20, 0)])
def test_long_codes_with_gaps_stay_apart(parse, kind):
    codes = [2**53, 2**53 + 1]
    cells = list(map(Decimal, codes)) if pa.types.is_decimal(kind) else codes
    pq.write_table(pa.table({"c": pa.array([*cells, None], kind)}), file := io.BytesIO())
    for data in (file.getvalue(), f"c,y\n{codes[0]},a\n{codes[1]},a\n,a\n"):
        assert parse(data).frame["c"].to_list() == [*map(str, codes), None]


def test_ordered_categories_keep_their_order(parse):
    levels = ["low", "medium", "high"]
    pl.DataFrame({"x": pl.Series(["high", "low"], dtype=pl.Enum(levels))}).write_parquet(file := io.BytesIO())
    from_pandas = pd.DataFrame({"x": pd.Categorical(["high", "low"], levels, ordered=True)}).to_parquet()
    for data in (file.getvalue(), from_pandas):
        assert parse(data).frame["x"].dtype == pl.Enum(levels) and parse(data).frame["x"][0] == "high"


def archive(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in parts.items():
            packed.writestr(name, text)
    return file.getvalue()


def ods(*rows):
    def cell(value):
        kind, text = ("float", "value") if isinstance(value, float) else ("time", "time-value")
        if isinstance(value, str) and not value.startswith("PT"):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="{kind}" office:{text}="{value}"/>'

    empty = '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    body = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" if row else empty for row in rows
    )
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="a">{body}</table:table>',
        }
    )


def test_ods(parse):
    data = ods(["n", "word", "at"], [1.234, "a", "PT09H30M00S"], [2.0, "b", "PT17H00M00S"], [], [" "])
    assert parse(data).frame.rows() == [(1.234, "a", time(9, 30)), (2.0, "b", time(17))]


def with_far_cell(sheet_name, place, text):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheets = {name: book.add_worksheet(name) for name in ("data", "other")}
        for row, cells in enumerate([["a", "y"], [1, "p"], [2, "q"]]):
            sheets["data"].write_row(row, 0, cells)
        sheets["other"].write("A1", "n")
        sheets[sheet_name].write(place, text)
    return file.getvalue()


def test_a_far_cell_does_not_matter(parse):
    for far in (("data", "Z1048576", " "), ("data", "XFD2", " "), ("other", "XFD1048576", "x")):
        assert parse(with_far_cell(*far)).frame.rows() == [(1, "p"), (2, "q")]
    assert parse(with_far_cell("data", "A1048576", 3)).frame["a"].to_list() == [1, 2, 3]


MEASURED = """
import resource, sys
import treewise.files.workbook
from treewise import TreewiseError
from treewise.files import read
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
for path in sys.argv[1:]:
    try:
        print(read(path).frame.height)
    except TreewiseError as error:
        print("refused" if "300 times" in str(error) else error)
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory as Linux does")
def test_small_files_take_little_memory(tmp_path):
    rows = b"1,a\n" * 2**18
    sparse = (
        "@relation r\n" + "".join(f"@attribute a{n} real\n" for n in range(9000)) + "@data\n" + "{}\n" * 9000
    )
    pl.select(pl.repeat(0, 10**6, dtype=pl.Int8).alias(str(n)) for n in range(100)).write_parquet(
        flat := io.BytesIO(), row_group_size=10**6
    )
    files = {
        "gz": gzip.compress(b"x,y\n") + gzip.compress(rows) * 400,
        "bz2": bz2.compress(rows) * 400,
        "xz": lzma.compress(rows) * 400,
        "xlsx": archive({"xl/sharedStrings.xml": rows * 70}),
        "parquet": flat.getvalue(),
        "arff": sparse.encode(),
        "far": with_far_cell("data", "Z1048576", " "),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "-c", MEASURED, *(str(tmp_path / name) for name in files)]
    *answers, peak = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert answers == ["refused"] * 6 + ["2"]
    assert int(peak) < 450_000


RECORDS = ['{"a": 1, "y": "// p"}', '{"a": 2, "y": "# q"}']


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "layout",
    [
        "```json\n[{},\n{}]\n```",
        "// rows\n[\n  // first\n{},\n{}]",
        "/* rows */\n\n{}\n# next\n{}\n",
        "```\n{}\n{}\n```",
    ],
)
def test_json_with_comments_or_a_fence(parse, layout, newline):
    frame = parse(layout.format(*RECORDS).replace("\n", newline)).frame
    assert frame.to_dicts() == list(map(json.loads, RECORDS))


@pytest.mark.parametrize(
    ("layout", "line"), [("Here it is:\n```json\n[{},\n{}]\n```", 1), ("# rows\n{}\n/* a */ {} /* b */", 3)]
)
def test_json_beside_other_text_is_refused_by_line(parse, layout, line):
    with pytest.raises(tw.TreewiseError, match=f"Line {line} is not valid JSON.*comment or other text"):
        parse(layout.format(*RECORDS))


def test_a_csv_file_is_not_taken_for_commented_json(parse):
    assert parse('#,note\n1,"see\n```json\n{}\n```"\n2,b\n').frame.shape == (2, 2)


def test_a_header_that_repeats_the_given_names_is_not_a_row(parse):
    assert parse("A,y\n1,p\n2,q\n", names=["a", "y"]).frame.rows() == [(1, "p"), (2, "q")]


@pytest.mark.parametrize("options", [{"delimiter": ";"}, {"header_row": 2}, {"pad_rows": True}, {"sheet": 1}])
def test_an_option_that_the_format_has_no_use_for_is_named(parse, options):
    arff = "@relation r\n@attribute a numeric\n@data\n1\n2\n"
    for content in (TABLE.to_parquet(), TABLE.to_json(orient="records"), arff):
        assert any(note.startswith(f"Ignored {min(options)},") for note in parse(content, **options).notes)
        assert not any(note.startswith("Ignored") for note in parse(content).notes)
