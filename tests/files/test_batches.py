"""`treewise predict` reads a batch at a time. That must change nothing but the memory that it takes."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import treewise as tw
from treewise.files import ReadOptions, delimited, grid, read
from treewise.files.batches import read_in_batches
from treewise.files.intent import Intent
from treewise.table.encode import encode
from treewise.table.schema import Column, Schema
from treewise.workflow.predict import Predictor
from treewise.workflow.tables import Reader

SCHEMA = Schema((Column("n"), Column("day", "date"), Column("word", "category", ("blue", "red"))))
USUAL = {
    "n": [["1", "25"], ["1.5", "2"], ["1.250", "3"], ["1,250"], ["2,5", "1.000"], ["5%", "0"], ["$4"], [""]],
    "day": [["2024-01-31"], ["01/02/2024", "03/04/2024"], ["01.02.2024"], ["25/12/2024"], [""]],
    "word": [["red", "blue"]],
    "other": [["x", "y"], ["1,5"], ["12/25/2024"], [""]],
}
RARE = {
    "n": ["2,5", "7.5", "oops", "NA", "none", "3 kg", "9%", "1.234,5", "inf"],
    "day": ["13/02/2024", "02/13/2024", "soon", "01/02/55", "2024-01-31 12:00"],
    "word": ["Red", " blue", "green", "NA", "red."],
    "other": ['5" nail', "two\nlines", "a\n" * 60, "é"],
}


def random_file(rng):
    usual, rare = ({name: rng.choice(cells[name]) for name in cells} for cells in (USUAL, RARE))
    rate, start = rng.choice([0.002, 0.02, 0.9]), rng.randrange(1500)
    rows = [
        [rare[name] if row > start and rng.random() < rate else rng.choice(usual[name]) for name in usual]
        for row in range(2000)
    ]
    form = rng.choice(["csv"] * 4 + ["gzip", "lines", "parquet"])
    if form == "parquet":
        pl.DataFrame(rows, list(usual), orient="row").write_parquet(file := io.BytesIO())
        return file.getvalue()
    if form == "lines":
        return "\n".join(
            json.dumps({k: v for k, v in zip(usual, row, strict=True) if v}) for row in rows
        ).encode()
    for _ in range(rng.randrange(6)):
        at = rng.randrange(100, len(rows))
        rows[at:at] = [rng.choice([[], [""] * 4, list(usual)])] * rng.choice([1, 1, 700])
    rows += rng.choice([[], [[], ["Source: a survey"]], [[""] * 4] * 900])
    csv.writer(
        text := io.StringIO(), delimiter=rng.choice(",;"), lineterminator=rng.choice(["\n", "\r\n"])
    ).writerows([list(usual), *rows])
    data = text.getvalue().replace('"5"" nail"', '5" nail').encode()
    return gzip.compress(data) if form == "gzip" else data


def outcome(work):
    try:
        batches, notes = work()
        encoded = [encode(batch.frame, SCHEMA, range(3)).stack(range(3)) for batch in batches]
    except tw.TreewiseError as error:
        return str(error).partition(" holds ")[0]  # which cell is quoted depends on the batch
    return (
        np.nan_to_num(np.hstack(encoded), nan=-7).tolist(),
        pl.concat(b.cells for b in batches).rows(),
        notes,
    )


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(grid, "BATCH_BYTES", 8000)
    monkeypatch.setattr(delimited, "HEAD_BYTES", 1000)


@pytest.mark.parametrize("seed", range(60))
def test_batches_give_what_the_whole_file_gives(small_batches, seed):
    data = random_file(random.Random(seed))

    def whole():
        reading = read(io.BytesIO(data), schema=SCHEMA)
        return [reading], reading.notes

    def batched():
        passes = []
        notes = read_in_batches(
            io.BytesIO(data), Intent(ReadOptions(), schema=SCHEMA), lambda b: passes.append(list(b))
        )
        assert len(passes[-1]) > 1
        return passes[-1], notes

    assert outcome(batched) == outcome(whole)


@pytest.fixture
def model():
    days = [date(2024, 1, 1) + timedelta(days) for days in range(300)]
    return tw.TreeClassifier("cart").fit(pl.DataFrame({"day": days}), ["early"] * 150 + ["late"] * 150)


@pytest.mark.parametrize("out", [None, "out.csv", "out.parquet"])
def test_the_last_row_can_settle_the_first(small_batches, tmp_path, model, out):
    (source := tmp_path / "new.csv").write_text("day,id\n" + "01/12/2024,7\n" * 3000 + "12/25/2024,8\n")
    sent = []
    Predictor(model.model_, ReadOptions(), out and tmp_path / out).run(str(source), Reader(), sent.append)
    written = tw.read_table(tmp_path / out if out else io.BytesIO(b"".join(sent)))
    assert written["prediction"].to_list() == ["early"] * 3000 + ["late"]


@pytest.mark.parametrize("out", [None, "out.csv", "out.parquet"])
def test_a_late_fault_leaves_no_output(small_batches, tmp_path, model, out):
    (source := tmp_path / "new.csv").write_text("day,id\n" + "2024-01-31,7\n" * 3000 + "2024-01-31,7,7\n")
    sent = []
    with pytest.raises(tw.TreewiseError, match="Line 3002 has 3 cells"):
        Predictor(model.model_, ReadOptions(), out and tmp_path / out).run(str(source), Reader(), sent.append)
    assert not sent and list(tmp_path.iterdir()) == [source]


PEAK = """
import sys
from pathlib import Path
from treewise.files import ReadOptions
from treewise.tree.modelfile import load_model
from treewise.workflow.predict import Predictor
from treewise.workflow.tables import Reader
Predictor(load_model(sys.argv[1]), ReadOptions(), Path(sys.argv[3])).run(sys.argv[2], Reader(), print)
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory as Linux does")
def test_a_long_file_takes_under_500_mb(tmp_path):
    table = pl.DataFrame(np.random.default_rng(0).integers(100, size=(50_000, 20)))
    tw.TreeClassifier("cart", max_depth=2).fit(table[:99], table[:99, 0] > 50).save(tmp_path / "model.json")
    (tmp_path / "long.csv").write_text(table.write_csv() + table.write_csv(include_header=False) * 39)
    files = [str(tmp_path / name) for name in ("model.json", "long.csv", "out.csv")]
    assert (
        int(subprocess.run([sys.executable, "-c", PEAK, *files], capture_output=True, check=True).stdout)
        < 500_000
    )
    assert pl.scan_csv(files[2]).select(pl.len()).collect().item() == 2_000_000
