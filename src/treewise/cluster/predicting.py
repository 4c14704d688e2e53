"""Work through Parquet files a part at a time, and return the results in order."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

from distributed import Future

from treewise.cluster import table
from treewise.cluster.pool import WorkerPool
from treewise.cluster.reading import parquet_files
from treewise.errors import TreewiseError
from treewise.files import Reading, read
from treewise.files.intent import Intent
from treewise.files.parquet import ParquetFiles

R = TypeVar("R")


def each_partition(
    pool: WorkerPool, source: str, intent: Intent, work: Callable[[Reading, bool], R], notes: dict[str, None]
) -> Iterator[R]:
    """Yield `work(part, is_first)` for each part, and add to `notes`. Workers run only a little ahead."""
    files, shared = parquet_files(source), (pool.share(intent), pool.share(work))
    if not len(files):
        raise TreewiseError("The file has a header but no rows of data.")
    running: deque[Future] = deque()

    def finished() -> R:
        result: R
        [(result, more)] = pool.gather([running.popleft()])
        notes.update(dict.fromkeys(more))
        return result

    for position, part in enumerate(files.divided(max(table.PART_CELLS // len(files.dtypes), 1))):
        running.append(pool.submit(_call, *shared, part, position == 0))
        if len(running) > len(pool.threads):
            yield finished()
    while running:
        yield finished()


def _call(
    intent: Intent, work: Callable[[Reading, bool], R], part: ParquetFiles, is_first: bool
) -> tuple[R, list[str]]:
    reading = read(part, intent.options, schema=intent.schema, style=intent.style)
    return work(reading, is_first), reading.notes
