"""Write a random table in a random form, and expect the same table back."""

import contextlib
import csv
import gzip
import io
import random
from datetime import date, timedelta

import polars as pl
import pytest

from treewise import TreewiseError
from treewise.files import ReadOptions, content, delimited, read

WORDS = {
    "utf-8": ["plain", "a, b; c|d", 'say "hi"', "two\nlines", "None", "日本語", "Ελλάδα"],
    "utf-8-sig": ["yes", "no", "naïve"],
    "utf-16": ["yes", "no", "中文"],
    "cp1252": ["très élevé", "café crème", "déjà vu", "Größe"],
    "gbk": ["青绿色", "乌黑发亮", "浅白色", "模糊不清"],
    "big5": ["晴朗的天氣", "溫度很高", "陰天", "颱風來了"],
    "shift_jis": ["晴れています", "曇り", "ゴルフをする", "涼しい"],
}


def random_table(rng, words):
    rows = rng.randint(12, 90)
    makers = {
        "whole": lambda: rng.randint(-50, 2_000_000),
        "fraction": lambda: (2 * rng.randint(-5000, 500_000) + 1) / 4,
        "word": lambda: rng.choice(words),
        "code": lambda: f"0{rng.randint(1000, 9999)}",
        "day": lambda: date(2020, 1, 1) + timedelta(days=rng.randrange(1500)),
    }
    kinds = ["fraction", *rng.choices(list(makers), k=rng.randint(1, 5))]
    columns = {
        f"{kind} {position}": [None if row and rng.random() < 0.15 else makers[kind]() for row in range(rows)]
        for position, kind in enumerate(kinds)
    }
    return pl.DataFrame(columns | {"label": [words[row % len(words)] for row in range(rows)]})


def as_text(rng, table):
    delimiter, gap = rng.choice(",;\t|"), rng.choice(["", "NA", "N/A", "NaN", "null", "?", "."])
    marks = str.maketrans(
        {".": (decimal := rng.choice(".,")), ",": rng.choice(["", " ", ".,".replace(decimal, "")])}
    )
    days, space = (
        rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        rng.choice(["", "", " "]),
    )

    def spelled(value):
        if isinstance(value, int | float):
            return f"{value:,}".translate(marks)
        return gap if value is None else f"{value:{days}}" if isinstance(value, date) else value

    rows = [table.columns, *([space + spelled(value) + space for value in row] for row in table.rows())]
    if rng.random() < 0.2:
        rows = [[position - 1 if position else "", *row] for position, row in enumerate(rows)]
    if rng.random() < 0.2:
        rows = [[*row, ""] for row in rows]
    if rng.random() < 0.3:
        rows.insert(rng.randint(1, len(rows)), rng.choice([[], [""] * len(rows[0])]))
    if rng.random() < 0.3:
        rows = [["Quarterly figures"], *[[]] * rng.randint(0, 2), *rows]
    file = io.StringIO()
    line_end = rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_ALL if line_end == "\r" else rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting).writerows(rows)
    return file.getvalue()


def as_arff(table):
    lines = ["@relation random"]
    for name, dtype in table.schema.items():
        kind = "numeric" if dtype.is_numeric() else "date" if dtype == pl.Date else "string"
        lines.append(f"@attribute '{name}' {kind}")
    rows = (",".join("?" if value is None else repr(str(value)) for value in row) for row in table.rows())
    return "\n".join([*lines, "@data", *rows]).encode()


def random_file(rng):
    encoding = rng.choice(list(WORDS))
    table, file = random_table(rng, WORDS[encoding]), io.BytesIO()
    match rng.choice(["text"] * 6 + ["gzip", "xlsx", "parquet", "arff"]):
        case "xlsx":
            table.write_excel(file)
        case "parquet":
            table.write_parquet(file)
        case "arff":
            file.write(as_arff(table))
        case form:
            data = as_text(rng, table).encode(encoding)
            file.write(gzip.compress(data) if form == "gzip" else data)
            # Among numbers, a few accents fit many code pages.
            return table, file.getvalue(), encoding if encoding == "cp1252" else None
    return table, file.getvalue(), None


@pytest.mark.parametrize("seed", range(150))
def test_a_table_comes_back(tmp_path, monkeypatch, seed):
    if seed % 2:  # so that Polars reads most of the rows
        monkeypatch.setattr(delimited, "HEAD_BYTES", 1)
    if seed % 3:
        monkeypatch.setattr(content, "MAPPED_BYTES", 1)
    table, data, encoding = random_file(random.Random(seed))
    path = tmp_path / "table [1]"
    path.write_bytes(data)
    frame = read(path, ReadOptions(encoding=encoding)).frame
    assert frame.schema == table.schema
    assert frame.rows() == table.rows()


@pytest.mark.parametrize("seed", range(150))
def test_a_damaged_file_gives_a_table_or_a_message(parse, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(delimited, "HEAD_BYTES", 1)
    rng = random.Random(seed)
    data = bytearray(random_file(rng)[1])
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 1, 30])] = rng.choice(
            [b"", b'"', b",", b"\n", b"\r", rng.randbytes(1)]
        )
    with contextlib.suppress(TreewiseError):
        reading = parse(bytes(data))
        assert len(reading.columns) == reading.frame.width and reading.cells.height == reading.frame.height
