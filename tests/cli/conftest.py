import csv
import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from treewise.cli.app import run


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


def call(*arguments, status=0, encoding="utf-8"):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        actual = run([str(argument) for argument in arguments])
    result = Result(actual, *(stream.buffer.getvalue().decode(encoding) for stream in (out, err)))
    assert result.status == status, result.err
    return result


@pytest.fixture
def cli(tmp_path):
    """Run a command in this process, in an empty folder."""
    with chdir(tmp_path):
        yield call


@pytest.fixture
def refused(cli):
    """Run a command that must fail with one message, and return that."""

    def message(*arguments):
        result = cli(*arguments, status=2)
        [error] = [line for line in result.err.splitlines() if not line.startswith("Note: ")]
        assert error.startswith("Error: ") and not result.out
        return error

    return message


@pytest.fixture
def no_charts(monkeypatch):
    """Charts take most of a small run's time."""
    monkeypatch.setattr("treewise.present.draw.canvas.chart_svg", lambda *_: "<svg/>")
    monkeypatch.setattr("treewise.present.report.render_report", lambda *_, **__: "<html/>")


@pytest.fixture
def table(tmp_path):
    def write(name, header, rows):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def penguins(examples):
    return examples / "penguins.csv"


@pytest.fixture(scope="session")
def penguin_run(penguins, tmp_path_factory):
    out = tmp_path_factory.mktemp("penguins")
    return out, call("train", penguins, "--target", "Species", "--out", out)


@pytest.fixture(scope="session")
def model(penguin_run):
    return penguin_run[0] / "model.json"
