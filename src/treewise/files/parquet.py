"""Parquet files as one table: whole, some columns at a time, or some rows at a time."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from glob import glob, has_magic
from pathlib import Path

import polars as pl

from treewise.errors import TreewiseError
from treewise.files.grid import CellGrid, by_position
from treewise.files.notes import NoteLog


def matching_files(source: object) -> list[Path]:
    """The files that a pattern such as data/*.parquet matches, part-2 before part-10. Otherwise none."""
    if not isinstance(source, str | os.PathLike):
        return []
    pattern = Path(source).expanduser()
    if not has_magic(str(pattern)) or os.path.lexists(pattern):
        return []
    names = [name for name in glob(str(pattern), recursive=True) if Path(name).is_file()]  # noqa: PTH207
    if not names:
        raise TreewiseError(f"There is no file that matches {source}.")
    return [Path(name) for name in sorted(names, key=_natural_order)]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))], name


@dataclass(frozen=True)
class _Rows:
    file: Path | bytes
    start: int
    length: int


@dataclass(frozen=True, eq=False)
class ParquetFiles:
    spans: tuple[_Rows, ...]
    # For each column, a type that holds its values in every file.
    dtypes: dict[str, pl.DataType]
    declared: frozenset[str]  # the columns that some file declares to be categories
    left_out: tuple[str, ...]

    @staticmethod
    def of(files: Sequence[Path | bytes]) -> "ParquetFiles":
        """Read the files' footers."""
        spans, declared, left_out = [], set(), dict[str, None]()
        common: pl.DataFrame | None = None
        for file in files:
            with _reading(file):
                empty = pl.DataFrame(schema=_scan(file).collect_schema())
                length = _scan(file).select(pl.len()).collect().item()
            spans.append(_Rows(file.absolute() if isinstance(file, Path) else file, 0, length))
            columns = []
            for column in empty:
                if column.dtype.is_nested() or column.dtype == pl.Binary:
                    left_out[column.name], column = None, pl.Series(column.name)
                elif column.dtype in (pl.Categorical, pl.Enum):
                    declared.add(column.name)
                    column = column.cast(pl.String)
                columns.append(column)
            empty = pl.DataFrame(columns)
            common = empty if common is None else _widened(common, empty, f"{files[0]!s} and {file!s}")
        assert common is not None
        dtypes = {name: dtype for name, dtype in common.schema.items() if name not in left_out}
        return ParquetFiles(tuple(spans), dtypes, frozenset(declared), tuple(left_out))

    def __len__(self) -> int:
        return sum(span.length for span in self.spans)

    def grid(self, log: NoteLog, positions: Collection[int] | None = None) -> CellGrid:
        """Only the columns at `positions`, if given, are read. The others are null, and take no memory."""
        for name in self.left_out:
            log.note("nested", f"Left out {name!r}: its cells hold lists, records or raw bytes")
        header = list(self.dtypes)
        wanted = header if positions is None else [header[position] for position in positions]
        found = {column.name: column for column in self._read(wanted)} if wanted else {}
        unread = pl.Series(dtype=pl.Null).clear(len(self))
        declared = frozenset(position for position, name in enumerate(header) if name in self.declared)
        return CellGrid(header, by_position([found.get(name, unread) for name in header]), declared=declared)

    def divided(self, most_rows: int) -> list["ParquetFiles"]:
        """Consecutive parts, each within one file."""
        return [
            replace(self, spans=(_Rows(span.file, start, min(most_rows, span.length - start)),))
            for span in self.spans
            for start in range(0, span.length, most_rows)
        ]

    def _read(self, names: Sequence[str]) -> pl.DataFrame:
        frames = []
        for span in self.spans:
            with _reading(span.file):
                scan = _scan(span.file).slice(span.start, span.length)
                # By position, because Polars takes some names for patterns.
                place = {name: position for position, name in enumerate(scan.collect_schema())}
                frames.append(
                    scan.select(pl.nth(place[name]).cast(self.dtypes[name]) for name in names).collect()
                )
        return pl.concat(frames)


def _scan(file: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def _widened(first: pl.DataFrame, second: pl.DataFrame, files: str) -> pl.DataFrame:
    if first.schema == second.schema:
        return first
    if odd := sorted(set(first.columns) ^ set(second.columns)):
        raise TreewiseError(f"The files must have the same columns, but only one of {files} has {odd[0]!r}.")
    columns = []
    for column in first:
        other = second.get_column(column.name)
        conflict = TreewiseError(
            f"Column {column.name!r} holds {column.dtype} and {other.dtype} in {files}. Save it as one type."
        )
        # Polars would take a date for a count of days, or a time of day for a number.
        if any(a.dtype.is_temporal() and b.dtype.is_numeric() for a, b in ((column, other), (other, column))):
            raise conflict
        try:
            columns.append(
                pl.concat([column.to_frame(), other.to_frame()], how="vertical_relaxed").to_series()
            )
        except pl.exceptions.PolarsError:
            raise conflict from None
    return pl.DataFrame(columns)


@contextmanager
def _reading(file: Path | bytes) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if not isinstance(file, Path):
            raise TreewiseError(f"The Parquet file is damaged or cut short ({error}).") from None
        if not file.exists():
            raise TreewiseError(
                f"There is no file {file}. On a cluster, every worker needs this path."
            ) from None
        raise TreewiseError(f"{file} is not a Parquet file, or is damaged or cut short ({error}).") from None
