"""Parquet files as one table: whole, some columns at a time, or some rows at a time."""

import io
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from glob import glob, has_magic
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from treewise.errors import TreewiseError
from treewise.files import grid
from treewise.files.content import check_expansion
from treewise.files.grid import CellGrid, Request, by_position, note_nested
from treewise.files.periods import period_starts
from treewise.files.rows import LEAST_ROWS

# Spark and Hadoop leave such files beside the data: _SUCCESS, .part-0.crc, _temporary/.
_MARKERS = ("_", ".")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def matching_files(source: object) -> list[Path]:
    """The files of a folder or a pattern such as data/*.parquet, part-2 before part-10. Otherwise none."""
    if not isinstance(source, str | os.PathLike) or source in ("", "-"):
        return []
    path = Path(source).expanduser()
    if os.path.isdir(path):  # noqa: PTH112, since Path.is_dir raises on a name that is too long
        return _files_in(path)
    if not has_magic(str(path)) or os.path.lexists(path):
        return []
    names = [name for name in glob(str(path), recursive=True) if Path(name).is_file()]  # noqa: PTH207
    if not names:
        raise TreewiseError(f"There is no file that matches {source}.")
    return [Path(name) for name in sorted(names, key=_natural_order)]


def _files_in(folder: Path) -> list[Path]:
    if (folder / "_delta_log").exists():
        raise TreewiseError(
            f"{folder} is a Delta table, whose files hold deleted rows. Export it as Parquet."
        )
    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if "=" in name or not name.startswith(_MARKERS)]
        paths = (Path(parent, name) for name in files if not name.startswith(_MARKERS))
        names += [str(path) for path in paths if path.is_file() and path.stat().st_size]
    if not names:
        raise TreewiseError(f"Cannot read {folder}: it is a folder with no Parquet files in it.")
    return [Path(name) for name in sorted(names, key=_natural_order)]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))], name


@dataclass(frozen=True)
class _Span:
    """Consecutive rows of one file."""

    file: Path | bytes
    start: int
    length: int
    # The values that the names of its folders give to every row, as year=2024 does.
    partition: dict[str, str | None]


@dataclass(frozen=True, eq=False)
class ParquetFiles:
    spans: tuple[_Span, ...]
    # For each column, a type that holds its values in every file.
    dtypes: dict[str, pl.DataType]
    declared: frozenset[str]  # the columns that some file declares to be categories
    left_out: tuple[str, ...]
    periods: dict[str, str]  # the frequency of each column of pandas Periods
    size: int

    @staticmethod
    def of(files: Sequence[Path | bytes], source: object = None) -> "ParquetFiles":
        """Read the files' footers. If their `source` is a folder, those inside it may name partitions."""
        spans, declared, left_out, periods = [], set(), dict[str, None](), dict[str, str]()
        common: pl.DataFrame | None = None
        for file in files:
            partition = _partition(file, source)
            with _reading(file):
                schema = dict(_scan(file, partition).collect_schema())
                schema |= _ordered_categories(file, schema)
                periods |= _period_frequencies(file)
                length = _scan(file, {}).select(pl.len()).collect().item()
            spans.append(_Span(file.absolute() if isinstance(file, Path) else file, 0, length, partition))
            for name, dtype in schema.items():
                if isinstance(dtype, pl.BaseExtension):
                    schema[name] = dtype = pl.Series(dtype=dtype).ext.storage().dtype
                if dtype.is_nested() or dtype == pl.Binary:
                    left_out[name], schema[name] = None, pl.Null()
                elif dtype == pl.Categorical:
                    declared.add(name)
                    schema[name] = pl.String()
            empty = pl.DataFrame(schema=schema)
            common = empty if common is None else _widened(common, empty, f"{files[0]!s} and {file!s}")
        assert common is not None
        dtypes = {name: dtype for name, dtype in common.schema.items() if name not in left_out}
        size = sum(file.stat().st_size if isinstance(file, Path) else len(file) for file in files)
        return ParquetFiles(tuple(spans), dtypes, frozenset(declared), tuple(left_out), periods, size)

    def __len__(self) -> int:
        return sum(span.length for span in self.spans)

    def grids(self, request: Request) -> Iterator[CellGrid]:
        for name in self.left_out:
            note_nested(name, request.log)
        if not (request.batched and len(self) and self.dtypes):
            yield self.grid(request)
            return
        first_row = 0
        row_bytes = max(4 * len(self.dtypes), self.size // len(self))
        for part in self.divided(max(grid.BATCH_BYTES // row_bytes, LEAST_ROWS)):
            yield replace(part.grid(request), first_row=first_row)
            first_row += len(part)

    def grid(self, request: Request, positions: Collection[int] | None = None) -> CellGrid:
        """Only the columns at `positions`, if given, are read. The others are null, and take no memory."""
        header = list(self.dtypes)
        wanted = header if positions is None else [header[position] for position in positions]
        check_expansion(len(self) * len(wanted), self.size)
        found = {column.name: column for column in self._read(wanted)} if wanted else {}
        if not request.style.is_format_1:
            found |= {
                name: period_starts(found[name], self.periods[name])
                for name in found.keys() & self.periods
                if found[name].dtype == pl.Int64
            }
        unread = pl.Series(dtype=pl.Null).clear(len(self))
        declared = frozenset(position for position, name in enumerate(header) if name in self.declared)
        return CellGrid(header, by_position([found.get(name, unread) for name in header]), declared=declared)

    def divided(self, most_rows: int) -> list["ParquetFiles"]:
        """Consecutive parts, each within one file."""
        return [
            replace(self, spans=(replace(span, start=start, length=min(most_rows, span.length - start)),))
            for span in self.spans
            for start in range(0, span.length, most_rows)
        ]

    def _read(self, names: Sequence[str]) -> pl.DataFrame:
        frames = []
        for span in self.spans:
            with _reading(span.file):
                scan = _scan(span.file, span.partition).slice(span.start, span.length)
                # By position, because Polars takes some names for patterns.
                columns = {
                    name: pl.nth(at).ext.storage() if isinstance(dtype, pl.BaseExtension) else pl.nth(at)
                    for at, (name, dtype) in enumerate(scan.collect_schema().items())
                }
                frames.append(scan.select(columns[name].cast(self.dtypes[name]) for name in names).collect())
        return pl.concat(frames)


def _period_frequencies(file: Path | bytes) -> dict[str, str]:
    columns = []
    with suppress(ValueError, KeyError, TypeError):
        columns = json.loads(pl.read_parquet_metadata(file)["pandas"])["columns"]
    types = {column.get("field_name"): str(column.get("numpy_type")) for column in columns}
    return {name: kind[7:-1] for name, kind in types.items() if kind.startswith("period[")}


def _ordered_categories(file: Path | bytes, schema: dict[str, pl.DataType]) -> dict[str, pl.DataType]:
    """The columns that pandas saved as ordered categories. Polars drops their order, so PyArrow reads it."""
    if pl.Categorical not in schema.values() or not find_spec("pyarrow"):
        return {}
    import pyarrow as pa
    import pyarrow.parquet as pq

    with (
        suppress(pa.ArrowException, StopIteration),
        pq.ParquetFile(file if isinstance(file, Path) else io.BytesIO(file)) as opened,
    ):
        names = [field.name for field in opened.schema_arrow if getattr(field.type, "ordered", False)]
        if names := [name for name in names if schema.get(name) == pl.Categorical]:
            first = next(opened.iter_batches(1, columns=names))
            return {name: pl.Enum(first[name].dictionary.to_pylist()) for name in names}
    return {}


def _partition(file: Path | bytes, source: object) -> dict[str, str | None]:
    if not (isinstance(file, Path) and isinstance(source, str | os.PathLike)):
        return {}
    root = Path(source).expanduser()
    folders = file.parent.relative_to(root).parts if file.parent.is_relative_to(root) else ()
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {name: None if value == _NO_VALUE else value for name, value in pairs}


def _scan(file: Path | bytes, partition: dict[str, str | None]) -> pl.LazyFrame:
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    # Spark's INT96 timestamps come as nanoseconds by default, which reach only from 1677 to 2262.
    if fine := {
        name: pl.Datetime("us") for name, dtype in schema.items() if dtype == pl.Datetime("ns", None)
    }:
        casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
        scan = pl.scan_parquet(
            file, glob=False, hive_partitioning=False, schema={**schema, **fine}, cast_options=casts
        )
    return scan.with_columns(
        pl.lit(value, pl.String).alias(name) for name, value in partition.items() if name not in schema
    )


def _widened(first: pl.DataFrame, second: pl.DataFrame, files: str) -> pl.DataFrame:
    if first.schema == second.schema:
        return first
    if odd := sorted(set(first.columns) ^ set(second.columns)):
        raise TreewiseError(f"The files must have the same columns, but only one of {files} has {odd[0]!r}.")
    columns = []
    for column in first:
        other = second.get_column(column.name)
        if column.dtype != other.dtype and pl.Enum in (column.dtype, other.dtype):
            column, other = column.cast(pl.String), other.cast(pl.String)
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
