"""What only a real process shows: imports, pipes, signals and terminals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "treewise"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def imported(*arguments, **options):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    log = subprocess.run(command, capture_output=True, check=True, **options).stderr.decode()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_help_loads_nothing_heavy():
    assert not imported("--help") & {"numpy", "polars", "matplotlib"}


def test_a_small_run_from_standard_input_needs_no_sklearn_or_numba(penguins, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "TREEWISE_COMPILE"}
    modules = imported(
        "train", "-", "--target", "Species", input=penguins.read_bytes(), cwd=tmp_path, env=environment
    )
    assert "polars" in modules and not modules & {"sklearn", "numba", "pandas", "sqlglot"}
    assert (tmp_path / "treewise-out/report.html").exists()


@posix
@pytest.mark.parametrize("command", ["show", "predict"])
def test_a_closed_pipe_is_silent(model, penguins, command):
    reader, writer = os.pipe()
    os.close(reader)
    files = [model, penguins] if command == "predict" else [model]
    result = subprocess.run([*COMMAND, command, *files], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_message(model):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*COMMAND, "show", model], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "No space" in result.stderr


def run_with_little_room(arguments, stdout, room=64):
    import resource

    return subprocess.run(
        [*COMMAND, *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )


@posix
@pytest.mark.parametrize(
    "line", ["predict {model} {data}", "show {model}", "inspect {data} --json", "--help"]
)
def test_a_short_write_is_an_error(model, penguins, tmp_path, line):
    with (tmp_path / "out").open("wb") as file:
        result = run_with_little_room(
            [word.format(model=model, data=penguins) for word in line.split()], file
        )
    assert result.returncode == 2 and "File too large" in result.stderr.splitlines()[-1]


@posix
def test_a_short_write_replaces_no_file(cli, model, penguins, tmp_path):
    arguments = ["predict", model, penguins, "--out", tmp_path / "predictions.csv"]
    cli(*arguments)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run_with_little_room([*arguments, "--proba"], subprocess.DEVNULL, 4096)
    assert result.returncode == 2 and "predictions.csv: File too large" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@posix
def test_a_closed_output_is_an_error(model):
    result = subprocess.run(
        [*COMMAND, "show", model], stderr=subprocess.PIPE, text=True, preexec_fn=lambda: os.close(1)
    )
    assert result.returncode == 2 and "it is closed" in result.stderr


@posix
def test_a_terminal_gets_colour_and_a_bar_and_ctrl_c_stops_it(tmp_path):
    import pty

    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "train", "-", "--target", "y"],
        stdin=subprocess.PIPE,
        stdout=terminal,
        stderr=terminal,
        cwd=tmp_path,
        env={"TERM": "xterm-256color"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Reading" not in shown:
            shown += os.read(screen, 4096)
        time.sleep(0.1)  # for the command to start waiting on its input
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(20) == 130
        finally:
            process.kill()
    shown += os.read(screen, 65536)
    os.close(screen)
    assert b"\x1b[" in shown and b"Traceback" not in shown and not list(tmp_path.iterdir())
