import pytest

from treewise import TreewiseError
from treewise.files import delimited

BODY = "1.5,red,yes\n2.5,blue,no\n3.5,red,no\n4.5,blue,yes\n"
CLEAN = "size,colour,label\n" + BODY


@pytest.mark.parametrize(
    "text",
    [
        "Survey results\n\n" + CLEAN,
        "Survey results,,\n,,\n" + CLEAN,
        "\n" * 100 + CLEAN,
        "Exported by,Ann\nRows,4\n\n" + CLEAN,
        "Exported by,Ann,\nRows,4,\n" + CLEAN,
        "Results, by site, in 2024\n\n" + CLEAN,
        "# made by a script\n# on Monday\n" + CLEAN,
        "measured,,outcome\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + "Total,,\n",
        CLEAN + "\nSource: our own survey\n",
        CLEAN + ",,\nRows:,4,\n"[:3] + "Printed on Monday,,\n",
        CLEAN + "\x1a",
        CLEAN + ",,\n,,,,,\n \n",
        CLEAN.replace("\n", ",\n"),
        "size,colour,label\n" + BODY.replace("\n", ",\n"),
        "size,colour,label,\n" + BODY,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",red", ', "red"'),
        CLEAN.replace(",", ",,"),
        CLEAN.replace("no\n3", "no\nsize,colour,label\n3"),
        "```csv\n" + CLEAN + "```\n",
        "|size|colour|label|\n|---|---|---|\n"
        + "".join(f"|{line}|\n" for line in BODY.replace(",", "|").split()),
        ",size,colour,label\n"
        + "".join(f"{row},{line}\n" for row, line in zip((7, 0, 3, 9), BODY.split(), strict=True)),
        "Unnamed: 0,size,colour,label\n"
        + "".join(f"{row},{line}\n" for row, line in enumerate(BODY.split())),
        "size,colour,label\n" + "".join(f'"{row}",{line}\n' for row, line in enumerate(BODY.split(), 1)),
    ],
)
def test_layouts_give_the_clean_table(parse, text):
    assert parse(text).frame.equals(parse(CLEAN).frame)
    assert parse(text, target="label").frame.equals(parse(CLEAN).frame)


def test_whatever_is_skipped_is_mentioned(parse):
    notes = " ".join(parse("My title\n" + CLEAN + "Total,,\n").notes)
    assert "'My title'" in notes and "'Total'" in notes
    assert parse(CLEAN).notes == []


def test_a_row_of_units_is_skipped_unless_the_header_is_given(parse):
    text = "length,mass,kind\nmm,g,\n1,2,a\n3,4,b\n5,6,a\n"
    assert parse(text).frame.height == 3
    assert parse(text, header_row=1).frame.height == 4


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,a,a_2,a\n1,2,3,4\n5,6,7,8", ["a", "a_3", "a_2", "a_4"]),
        ("a,,c\n1,2,3\n4,5,6", ["a", "column_2", "c"]),
        ("a,,c\nx,y,z\nu,v,w", ["a", "column_2", "c"]),
        ("a,,,d\n1,2,3,4\n5,6,7,8", ["a", "column_2", "column_3", "d"]),
        (",mpg\nMazda,21\nFiat,32", ["column_1", "mpg"]),
        ('"Body\nmass", b \n1,2', ["Body mass", "b"]),
        ("country,2019,2020\nPeru,1,2\nChad,3,4", ["country", "2019", "2020"]),
        ("0,1,2\n0.5,0.25,7\n0.1,0.2,8", ["0", "1", "2"]),
        ("*,^a$,^.*$\n1,x,2024-01-31\n01,X ,2024-02-01", ["*_", "^a$_", "^.*$_"]),
        ("Body mass in g\n1\n2\n3", ["Body mass in g"]),
        ("Length, mm;kind\n1,5;a\n2,5;b", ["Length, mm", "kind"]),
        ("tags,n\na|b;c,1\nd|e;f,2", ["tags", "n"]),
    ],
)
def test_names(parse, text, names):
    reading = parse(text)
    assert reading.frame.columns == names
    assert [report.name for report in reading.columns] == names


@pytest.mark.parametrize(
    "text", [BODY, "sunny,hot,no\nsunny,mild,yes\nrain,hot,no\n", "5.1,3.5\n4.9,3\n4.7,3.2\n"]
)
def test_a_missing_header_is_not_guessed(parse, text):
    with pytest.raises(TreewiseError, match="header=False"):
        parse(text)
    frame = parse(text, header=False).frame
    assert frame.columns[:2] == ["column_1", "column_2"]
    assert frame.height == text.count("\n")


def test_sparse_last_rows_are_data(parse):
    assert parse("name,age,city\nAnn Lee,3,Rome\nBo Li,4,Oslo\nCy de Vil,,\n").frame.height == 3
    assert parse(CLEAN + "\n5.5,,\n").frame.height == 5
    assert parse("brand,kind\nShell,oil\nTotal,oil\n").frame.height == 2


@pytest.fixture(params=["short", "long"])
def padding(request):
    """Rows to put first, so that both the csv module and Polars meet each case."""
    return BODY * (1 if request.param == "short" else delimited.HEAD_BYTES // len(BODY) + 30)


@pytest.mark.parametrize(
    ("line", "message"),
    [("1.5,red,yes,9", "4 cells"), ("1.5,red", "pad_rows"), ('1.5,red,"yes', "quote"), ("1.5", "1 cell")],
)
def test_a_ragged_row_is_named(parse, padding, line, message):
    with pytest.raises(TreewiseError, match=message) as raised:
        parse(f"size,colour,label\n{padding}{line}\n{BODY}")
    assert f"Line {padding.count(chr(10)) + 2} " in str(raised.value)


@pytest.mark.parametrize(
    ("lines", "row"),
    [
        ('9.5,"two\nlines, ""quoted""",\n', (9.5, 'two\nlines, "quoted"', None)),
        ('9.5,5" nail,no\n', (9.5, '5" nail', "no")),
        ("\n\n,,\n9.5,red,\n\nTotal,,\n", (9.5, "red", None)),
        ("oops,red,no\n", (None, "red", "no")),
        ("1.5,red,no\r9.5,red,no", (9.5, "red", "no")),
        ('"9,5",red,no', (9.5, "red", "no")),
    ],
)
def test_a_late_surprise(parse, padding, lines, row):
    assert parse(f"size,colour,label\n{padding}{lines}").frame.row(-1) == row


def test_short_rows_are_padded_on_request(parse, padding):
    assert parse(f"size,colour,label\n{padding}9.5,red\n", pad_rows=True).frame.row(-1) == (9.5, "red", None)


@pytest.mark.parametrize("code", ["01234", "12345678901234567891", "9007199254740993"])
def test_a_late_code_keeps_its_digits(parse, code):
    reading = parse("zip,y\n" + "35004,a\n" * 20_000 + f"{code},b\n")
    assert reading.frame["zip"][-1] == code


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("cell", ["01234", '"01234"', "0"])
def test_a_late_zero_is_a_code_only_before_a_digit(parse, delimiter, cell):
    text = "y,zip,z\n" + "a 01,35004,0x\n" * 20_000 + f"b,{cell},c\n"
    assert parse(text.replace(",", delimiter)).frame["zip"][-1] == (0 if cell == "0" else "01234")


def test_cells_are_as_written(parse, padding):
    assert parse(f"size,colour,label\n{padding}1.50, red ,NA\n").cells.row(-1) == ("1.50", " red ", "NA")


@pytest.mark.parametrize("units", ["mm,-,-", "[mm],,[-]", "kg/m2,,", "-,-,-"])
def test_a_dash_in_a_row_of_units_is_not_a_class(parse, units):
    assert parse(f"size,colour,label\n{units}\n{BODY}").frame.equals(parse(CLEAN).frame)


def test_a_first_row_with_gaps_is_not_units(parse):
    for row in ("?,-,yes", "n.d.,green,maybe", "unknown,,"):
        assert parse(f"size,colour,label\n{row}\n{BODY}").frame.height == 5
