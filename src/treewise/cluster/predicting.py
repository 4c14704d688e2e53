"""Work through Parquet files a part at a time, and join the results in order."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import pyarrow.parquet as pq
from distributed import Future

from treewise.cluster import table
from treewise.cluster.pool import WorkerPool
from treewise.cluster.reading import parquet_files
from treewise.errors import TreewiseError
from treewise.files.parquet import ParquetFiles

R = TypeVar("R")


def each_partition(pool: WorkerPool, source: str, function: Callable[[ParquetFiles, bool], R]) -> Iterator[R]:
    """Yield `function(part, is_first)` for each part. Workers run only a little ahead of the caller."""
    files, shared = parquet_files(source), pool.share(function)
    if not len(files):
        raise TreewiseError("The file has a header but no rows of data.")
    running: deque[Future] = deque()
    for position, part in enumerate(files.divided(max(table.PART_CELLS // len(files.dtypes), 1))):
        running.append(pool.submit(_call, shared, part, position == 0))
        if len(running) > len(pool.threads):
            yield from pool.gather([running.popleft()])
    while running:
        yield from pool.gather([running.popleft()])


def _call(function: Callable[[ParquetFiles, bool], R], part: ParquetFiles, is_first: bool) -> R:
    return function(part, is_first)


def join_parquet(files: Iterable[bytes], path: Path) -> None:
    """Write the rows of many Parquet files to one, holding one of them at a time."""
    with ExitStack() as stack:
        writer = None
        for content in files:
            rows = pq.read_table(io.BytesIO(content))
            writer = writer or stack.enter_context(pq.ParquetWriter(path, rows.schema, compression="zstd"))
            writer.write_table(rows)
