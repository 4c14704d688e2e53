"""Release 0.1.0 trained the models in format_1.json, each on one of these files, and gave those answers."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import treewise as tw

LABELS = ["lo"] * 12 + ["hi"] * 12


def text(cell):
    return ("x,y\n" + "".join(f"{cell(row)},{label}\n" for row, label in enumerate(LABELS))).encode()


def workbook(cell, number_format):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", *map(cell, range(24))], book.add_format({"num_format": number_format}))
        sheet.write_column("B1", ["y", *LABELS])
    return file.getvalue()


def parquet(cells):
    return pd.DataFrame({"x": cells, "y": LABELS}).to_parquet()


FILES = {
    "percentages": text(lambda row: f"{row}%"),
    "stored percentages": workbook(lambda row: row / 100, "0%"),
    "booleans": text(lambda row: "TRUE" if row < 12 else "FALSE"),
    "times": text(lambda row: f"{8 + row // 6}:30"),
    "stored durations": workbook(lambda row: row / 8, "[h]:mm"),
    "letter codes": text(lambda row: row + 1 if row < 21 else "A"),
    "single quotes": text(lambda row: f"'{row // 6}.5'"),
    "full stops": text(lambda row: "a." if row < 12 else "a"),
    "bands": text(lambda row: ["<5", "10-19", "5-9", "20+"][row // 6]),
    "accents": text(lambda row: "Espa?a" if row < 12 else "Peru").replace(b"?", "ñ".encode("cp1252")),
    "periods": parquet(pd.period_range("2020-01", periods=24, freq="M")),
    "durations": parquet(pd.to_timedelta(range(24), "h")),
    "date pattern": b'@relation r\n@attribute x date "yyyyMMdd"\n@attribute y {lo,hi}\n@data\n'
    + text(lambda row: 20240101 + row)[4:],
}


@pytest.mark.filterwarnings("ignore::treewise.files.ReadingNote")
@pytest.mark.parametrize("name", FILES)
def test_a_model_keeps_its_answers(tmp_path, name):
    recorded = json.loads(Path(__file__).with_name("format_1.json").read_text())[name]
    assert len(set(recorded["answers"])) == 2
    (path := tmp_path / "model.json").write_text(json.dumps(recorded["model"]))
    for _ in ("as released", "saved again"):
        model = tw.load(path)
        table = tw.read_table(io.BytesIO(FILES[name]), model=model)
        assert model.predict(table).tolist() == recorded["answers"]
        model.save(path)
