"""Commands give the same on a cluster as in one process."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

from treewise.cli.app import run


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("treewise.present.draw.canvas.chart_svg", lambda *_: "<svg/>")

    def call(*arguments, status=0):
        actual = run([str(argument) for argument in arguments])
        printed = capfd.readouterr()
        assert actual == status, printed.err
        return printed.out, [line for line in printed.err.splitlines() if "compiling" not in line]

    return call


@pytest.fixture
def far(client):
    return "--scheduler", client.scheduler.address


@pytest.mark.parametrize(
    "options",
    [
        "--target y --drop amount --max-depth 3 --prune-cv 2",
        "--target y --algorithm c45 --max-depth 3 --weight w --cv 2 --categorical tied",
        "--target amount --algorithm cart --max-depth 3 --drop y --keep customer_id --test FILES",
        "--target y --max-depth 3 --prune holdout --validation FILES --test-size 0",
    ],
)
def test_train(cli, far, files, options, monkeypatch):
    # Only a local report has rival splits. All the rest must be the same.
    monkeypatch.setattr("treewise.present.report.page.split_details", lambda *_: ({}, ""))
    command = ["train", files, *(files if word == "FILES" else word for word in options.split()), "--json"]
    local = cli(*command)
    written = {path.name: path.read_text() for path in Path("treewise-out").glob("[a-z]*")}
    assert json.loads(local[0])["leaves"] > 1
    assert cli(*command, *far) == local
    for name, text in written.items():
        assert Path("treewise-out", name).read_text() == text, name


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("--drop day --drop visit_no --keep patient_id", "with their copies"),
        ("--drop day", "groups by 'patient_id'"),
        ("--drop day --group ward --test t.parquet", "test file"),
        ("--keep patient_id --drop visit_no --time day", "latest"),
        ("--time day --drop day --cv 2", "forward folds of whole groups"),
    ],
)
def test_copies_groups_and_time(cli, far, options, told):
    n = pl.int_range(400)
    pl.select(
        patient_id=(n // 4 * 37) % 100,
        visit_no=n % 4,
        day=(n // 2).cast(pl.Date),
        x=(n // 2 * 1.0).sin(),
        y=((n // 2) / 9).sin() * 3 + (n // 2 * 1.0).sin() + 4 * (n // 2 % 7 > 4),
    ).with_columns(ward=pl.col("patient_id") % 60).write_parquet("t.parquet")
    command = ["train", "t.parquet", "--target", "y", *options.split(), "--json"]
    local = cli(*command)
    assert told in json.loads(local[0])["evaluation"]["description"]
    assert cli(*command, *far) == local


def test_predict_and_evaluate(cli, far, files):
    first = files.replace("*", "part-1")
    cli("train", first, "--target", "y", "--algorithm", "id3", "--drop", "amount", "--drop", "price")
    model = "treewise-out/model.json"
    for command in (
        ["evaluate", "--json", "--weight", "w"],
        ["predict", "--proba", "--leaf"],
        ["segments", "--weight", "w"],
    ):
        assert cli(*command, model, files, *far) == cli(*command, model, files)
    cli("predict", model, files, "--out", "local.parquet", "--proba")
    cli("predict", model, files, "--out", "far.parquet", "--proba", *far)
    local = pl.read_parquet("local.parquet")
    assert_frame_equal(pl.read_parquet("far.parquet"), local)
    assert local["customer_id"].to_list() == list(range(450))
    assert local["prediction"].equals(pl.read_csv(cli("predict", model, files)[0].encode())["prediction"])
    assert "is an input" in cli("predict", model, "*.parquet", "--out", "far.parquet", status=2)[1][-1]


def test_a_failure_in_a_late_part_writes_nothing(cli, far):
    for name, x in (("a", ["1", "2", "3", "4"]), ("b", ["p", "q", "r", "s"])):
        pl.DataFrame({"x": x, "y": list("aabb")}).write_parquet(f"{name}.parquet")
    cli("train", "a.parquet", "--target", "y", "--algorithm", "cart", "--test-size", 0)
    _, [error] = cli(
        "predict", "treewise-out/model.json", "?.parquet", "--out", "p/p.parquet", *far, status=2
    )
    assert "'x' holds" in error and not list(Path("p").iterdir())


def test_files_that_do_not_belong_together(cli):
    pl.DataFrame({"x": [1], "y": [1]}).write_parquet("a1.parquet")
    pl.DataFrame({"z": [1], "y": [1]}).write_parquet("a2.parquet")
    pl.DataFrame({"x": [1], "y": [1]}).cast({"x": pl.Date}).write_parquet("a3.parquet")
    Path("a4.parquet").write_text("x,y\n1,2\n")
    for pattern, message in {
        "a[12].parquet": "same columns",
        "a[13].parquet": "Save it as one type",
        "a[14].parquet": "a4.parquet is not a Parquet file",
        "b*.parquet": "no file that matches",
    }.items():
        for where in ((), ("--workers", 2)):
            assert message in cli("train", pattern, "--target", "y", *where, status=2)[1][0]
    assert "reads only those" in cli("train", "a4.parquet", "--target", "y", "--workers", 2, status=2)[1][0]


def test_an_unreachable_scheduler(cli, files, monkeypatch):
    monkeypatch.setattr("treewise.cluster.connect._CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    _, [error] = cli("train", files, "--target", "y", "--scheduler", address, status=2)
    assert f"Cannot reach a Dask scheduler at {address}" in error and not list(Path().iterdir())


def test_without_the_extra(cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "treewise.cluster.reading", raising=False)
    _, [error] = cli("train", files, "--target", "y", "--workers", 2, status=2)
    assert "pip install 'treewise[cluster]'" in error


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a process group")
@pytest.mark.parametrize("interrupt", [False, True])
def test_a_local_cluster_is_private_and_ends_with_the_command(files, tmp_path, interrupt):
    command = [sys.executable, "-m", "treewise", "train", files, "--target", "y", "--workers", "2"]
    command += [] if interrupt else ["--algorithm", "cart", "--max-depth", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as process:
        # A scheduler, two nannies and two workers: each has a port for Dask and one for HTTP.
        ports, deadline = set(), time.monotonic() + 90
        while len(ports) < 8 and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
            family = [process, *process.children(recursive=True)]
            with suppress(psutil.NoSuchProcess):  # a short job may end while its ports are being listed
                ports |= {c.laddr for one in family for c in one.net_connections() if c.status == "LISTEN"}
        if interrupt:
            for member in family:
                member.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=90)
    assert len(ports) >= 8 and {port.ip for port in ports} == {"127.0.0.1"}
    assert process.returncode == (130 if interrupt else 0)
    assert all(line.startswith("Note: ") for line in err.splitlines()), err
    assert (tmp_path / "treewise-out").exists() != interrupt
    _, alive = psutil.wait_procs(family[1:], timeout=5)
    assert all(member.status() == psutil.STATUS_ZOMBIE for member in alive)
