"""Workers read Parquet files a column at a time, and type each as reading the whole table would."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl
from distributed import Future

from treewise.cluster.pool import WorkerPool
from treewise.cluster.table import HeldTable, check_room
from treewise.errors import TreewiseError
from treewise.files import ColumnReport, kinds
from treewise.files.grid import note_nested
from treewise.files.intent import Intent
from treewise.files.names import is_unnamed
from treewise.files.notes import Note, abridged
from treewise.files.parquet import ParquetFiles, matching_files
from treewise.files.reading import report_on
from treewise.keywords import option
from treewise.table.cells import Cells, cells_of
from treewise.table.schema import Task
from treewise.workflow import roles


def parquet_files(source: str) -> ParquetFiles:
    paths = matching_files(source) or [Path(source).expanduser()]
    if not paths[0].is_file():
        raise TreewiseError(
            f"There is no file {source}. A cluster reads Parquet files, as in 'data/*.parquet'."
        )
    with paths[0].open("rb") as file:
        if file.read(4) != b"PAR1":
            raise TreewiseError(
                f"{paths[0]} is not a Parquet file, and a cluster reads only those. "
                f"Convert it, or leave out {option('workers')} and {option('scheduler')}."
            )
    return ParquetFiles.of(paths, source)


class _Typed(NamedTuple):
    values: pl.Series
    guesses: list[Note]
    notes: list[Note]


@dataclass(frozen=True, eq=False)
class _ColumnReader:
    files: ParquetFiles
    intent: Intent
    names: dict[int, str]
    # The text columns that look like numbers or dates. They show each other the decimal mark and the
    # order of day and month, so they are typed together.
    parsable: list[int]

    def typed(self, positions: Sequence[int]) -> dict[int, _Typed]:
        request = self.intent.request()
        grid, read = self.files.grid(request, positions), list(positions)
        if (
            self.parsable
            and positions[0] not in self.parsable
            and _may_hold_na(grid.cells.to_series(positions[0]))
        ):
            read = sorted([*positions, *self.parsable])  # they show whether NA is a gap
            grid = self.files.grid(request, read)
        frame = self.intent.converter(grid, request, self.names, read).whole(grid)
        log, typed = request.log, {}
        for position in positions:
            name = self.names[position]
            notes = [note for note in log.notes if note.column == name]
            typed[position] = _Typed(frame.get_column(name).rechunk(), log.guesses[name], notes)
        return typed


def _may_hold_na(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.str.contains("NA", literal=True).any()


def _name_columns(files: ParquetFiles, intent: Intent) -> tuple[dict[int, str], list[Note]]:
    request = intent.request()
    unnamed = [position for position, name in enumerate(files.dtypes) if is_unnamed(name)]
    for name in files.left_out:
        note_nested(name, request.log)
    return intent.names(files.grid(request, unnamed), request), request.log.notes


def _looks_parsable(files: ParquetFiles, intent: Intent, position: int, name: str) -> bool:
    if intent.known and name in intent.known:
        return kinds.known_kind(intent.known[name]) != "category"
    cells = files.grid(intent.request(), [position]).cells.to_series(position)
    return kinds.likely_kind(kinds.sample(cells, intent.request().options.gaps)) != "category"


class _Read(NamedTuple):
    """A column as its worker keeps it, and what the client hears of it."""

    values: Cells | pl.Series
    notes: list[Note]
    report: ColumnReport | None
    checks: roles.ColumnChecks | None = None


def _read(
    job: _ColumnReader,
    position: int,
    parsable: dict[int, _Typed] | None,
    labels: _Read | None = None,
    examined: tuple[Collection[str], Task] | None = None,
) -> _Read:
    """With `labels`, the column is a feature: only rows with a target are kept."""
    values, guesses, notes = (parsable or job.typed([position]))[position]
    is_category = values.name in job.intent.categorical_names(job.names)
    report = report_on(values, is_category, guesses) if job.intent.schema is None else None
    if labels is None:
        return _Read(values, notes, report)
    y = labels.values
    assert isinstance(y, pl.Series)
    if y.has_nulls():
        values, y = values.filter(y.is_not_null()), y.drop_nulls()
    checks = roles.examine(values.to_frame(), y, *examined) if examined else None
    return _Read(cells_of(values), notes, report, checks)


def _values(read: _Read) -> Cells | pl.Series:
    return read.values


def _summary(read: _Read) -> _Read:
    return read._replace(values=pl.Series())


class ClusterReading:
    """One table, as it is read: first its `labels`, and then the columns to `hold`."""

    def __init__(self, pool: WorkerPool, source: str, intent: Intent) -> None:
        self._pool, files = pool, parquet_files(source)
        shared = pool.share(files), pool.share(intent)
        [(names, self._file_notes)] = pool.gather([pool.submit(_name_columns, *shared)])
        self._positions = {name: position for position, name in names.items()}
        self.names, self.categorical = list(self._positions), intent.categorical_names(names)
        stored = list(files.dtypes.items())
        texts = [
            position
            for position in names
            if stored[position][1] == pl.String
            and (intent.schema or stored[position][0] not in files.declared)
        ]
        flags = pool.gather([pool.submit(_looks_parsable, *shared, at, names[at]) for at in texts])
        self._parsable = [position for position, flag in zip(texts, flags, strict=True) if flag]
        self._job, self._n_rows = pool.share(_ColumnReader(files, intent, names, self._parsable)), len(files)
        self._together: Future | None = None
        self._summaries: dict[int, _Read] = {}
        self._cells: dict[str, Future] = {}

    def labels(self, target: str, weight: str | None) -> pl.DataFrame:
        """The target and the weights, which the client holds."""
        names = list(dict.fromkeys([target] if weight is None else [target, weight]))
        reads = [self._start(name) for name in names]
        self._target, found = reads[0], self._pool.gather(reads)
        self._summaries |= {
            self._positions[name]: _summary(read) for name, read in zip(names, found, strict=True)
        }
        self._n_labelled = found[0].values.count()
        return pl.DataFrame([read.values for read in found])

    def fetch(self, name: str) -> pl.Series:
        """Another column for the client to hold."""
        [values] = self._pool.gather([self._pool.submit(_values, self._start(name))])
        assert isinstance(values, pl.Series)
        return values

    def load(
        self, names: Sequence[str], examined: tuple[Collection[str], Task] | None = None
    ) -> roles.ColumnChecks:
        """Read these columns onto their workers. `examined` holds the last arguments of `roles.examine`."""
        pool, summaries = self._pool, []
        for name, thread in zip(names, pool.threads_of(len(names)), strict=True):
            read = self._start(name, self._target, examined, thread=thread)
            self._cells[name] = pool.submit(_values, read)
            summaries.append(pool.submit(_summary, read))
        found = pool.gather(summaries)
        self._summaries |= {self._positions[name]: read for name, read in zip(names, found, strict=True)}
        return roles.ColumnChecks.merged([read.checks for read in found if read.checks])

    def examine(self, names: Sequence[str], kept: Collection[str], task: Task) -> roles.ColumnChecks:
        """Load the columns to train on."""
        check_room(self._pool, self._n_labelled, len(names))
        return self.load(names, (kept, task))

    def describe_the_rest(self) -> None:
        """Columns that are dropped still have their place in the report."""
        rest = [at for at in self._positions.items() if at[1] not in self._summaries]
        found = self._pool.gather([self._pool.submit(_summary, self._start(name)) for name, _ in rest])
        self._summaries |= {position: read for (_, position), read in zip(rest, found, strict=True)}

    def hold(self, names: Sequence[str]) -> HeldTable:
        """The table of these loaded columns. The others are freed."""
        table = HeldTable(self._pool, {name: self._cells[name] for name in names}, self._n_labelled)
        self._cells, self._together = {}, None
        return table

    @property
    def notes(self) -> list[str]:
        order = sorted(self._summaries)
        return abridged(self._file_notes + [note for at in order for note in self._summaries[at].notes])

    @property
    def columns(self) -> list[ColumnReport]:
        return [read.report for _, read in sorted(self._summaries.items()) if read.report]

    def _start(self, name: str, *arguments: object, thread: int | None = None) -> Future:
        position, together = self._positions[name], None
        if position in self._parsable:
            together = self._together = self._together or self._pool.submit(
                _ColumnReader.typed, self._job, self._parsable
            )
        return self._pool.submit(_read, self._job, position, together, *arguments, thread=thread)
