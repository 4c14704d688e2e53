"""Time, memory and traffic of a local cluster, beside one process on the same Parquet files.

    python benchmarks/cluster.py [--rows 5000000] [--memory-rows 2000000] [--only time|memory]

It prints the tables in docs/cluster.md.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

DEPTH, FILES = 8, 10


def write_table(folder: Path, n_rows: int, n_columns: int) -> str:
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(FILES):
        X = random.normal(size=(n_columns, n_rows // FILES))
        useful = X[:: n_columns // 10]  # spread over all the workers
        signal = useful.sum(axis=0) + useful[0] * useful[-1] + random.normal(size=X.shape[1])
        columns = {f"x{position}": column for position, column in enumerate(X)}
        pl.DataFrame(columns | {"y": signal > 0}).write_parquet(folder / f"part-{number}.parquet")
    return str(folder / "*.parquet")


def fit(route: str, pattern: str, workers: int) -> None:
    """In a process of its own: fit from the files twice, and print the second fit's figures."""
    from treewise.cluster.reader import open_reader
    from treewise.files import ReadOptions
    from treewise.learn import training as train
    from treewise.learn.parameters import Settings
    from treewise.workflow.roles import ColumnChoices

    steps: list[tuple] = []
    handler, log = logging.Handler(), logging.getLogger("treewise.cluster.shards")
    handler.emit = lambda record: steps.append(record.args)
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)

    def table(reader):
        if route == "frame":
            import dask.dataframe as dd

            from treewise.cluster.frames import hold

            frame = dd.read_parquet(pattern)
            return hold(frame.drop(columns="y"), frame["y"])
        selection = reader.training(pattern, ColumnChoices("y"), ReadOptions()).selection
        return selection.X, selection.y

    settings = Settings(algorithm="cart", max_depth=DEPTH, n_jobs=2)
    with ExitStack() as stack:
        reader = stack.enter_context(open_reader(pattern, workers=workers or None))
        if workers:
            stack.enter_context(reader.pool.client.as_current())
        for _ in range(2):
            steps.clear()
            started = time.perf_counter()
            tree = train.fit(*table(reader), settings, "classification").tree
            seconds = time.perf_counter() - started
    print(json.dumps({"seconds": seconds, "steps": steps, "tree": tree.threshold.tolist()}))


def run_fit(route: str, pattern: str, workers: int) -> dict:
    command = [sys.executable, __file__, "--fit", route, pattern, str(workers)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def run_command(pattern: str, *options: str) -> tuple[float, float, float]:
    """The seconds of `treewise train`, its own peak memory in MB, and that of its largest child."""
    command = [sys.executable, "-m", "treewise", "train", pattern, "--target", "y", "--algorithm", "cart"]
    command += ["--max-depth", str(DEPTH), "--out", str(Path(pattern).parent / "out"), *options]
    started, peaks = time.perf_counter(), {}
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            for member in (process, *process.children(recursive=True)):
                status = Path(f"/proc/{member.pid}/status").read_text()  # Linux records the peak
                peaks[member.pid] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - started, peaks.pop(process.pid), max(peaks.values(), default=0)


def time_and_traffic(folder: Path, n_rows: int) -> None:
    pattern = write_table(folder / "narrow", n_rows, 20)
    local, files, frame = (
        run_fit(route, pattern, n) for route, n in (("local", 0), ("files", 2), ("frame", 2))
    )
    assert local["tree"] == files["tree"] == frame["tree"]
    run_command(pattern, "--jobs", "2")  # compiles what scoring needs
    commands = [run_command(pattern, *options)[0] for options in (("--jobs", "2"), ("--workers", "2"))]
    print(f"| {n_rows:,} x 20, depth {DEPTH} | One process, two threads | Two workers | Ratio |")
    print("| --- | --- | --- | --- |")
    for name, here, there in (
        ("Read the files and fit", local["seconds"], files["seconds"]),
        ("The same from a Dask DataFrame", local["seconds"], frame["seconds"]),
        ("All of `treewise train`, starting the cluster included", *commands),
    ):
        print(f"| {name} | {here:.1f} s | {there:.1f} s | {there / here:.2f} |")
    print("\n| Level | Bytes to each worker | Bytes from both workers | Seconds |\n| --- | --- | --- | --- |")
    for depth, steps in enumerate(zip(files["steps"][1::2], files["steps"][2::2], strict=False)):
        sent, received, seconds = (sum(step[field] for step in steps) for field in (1, 2, 3))
        print(f"| {depth} | {sent:,} | {received:,} | {seconds:.2f} |")
    print()


def memory(folder: Path, n_rows: int) -> None:
    pattern = write_table(folder / "wide", n_rows, 100)
    _, local, _ = run_command(pattern, "--jobs", "2")
    _, client, worker = run_command(pattern, "--workers", "4")
    print(
        f"| `treewise train`, {n_rows:,} x 100 | Peak memory | Share of one process's |\n| --- | --- | --- |"
    )
    for name, peak in (
        ("One process", local),
        ("Largest of four workers", worker),
        ("Client and scheduler", client),
    ):
        print(f"| {name} | {peak:,.0f} MB | {peak / local:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--memory-rows", type=int, default=2_000_000)
    parser.add_argument("--only", choices=("time", "memory"))
    parser.add_argument("--fit", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fit:
        fit(*options.fit[:2], int(options.fit[2]))
        return
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "memory":
            time_and_traffic(Path(folder), options.rows)
        if options.only != "time":
            memory(Path(folder), options.memory_rows)


if __name__ == "__main__":
    main()
