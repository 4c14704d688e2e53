"""Read the files of SPSS, Stata and SAS. Their value labels name a column's codes, as 1 = "Agree"."""

import io
import re
from typing import Any

import polars as pl

from treewise.errors import TreewiseError
from treewise.files.cells import tidy
from treewise.files.content import Content, check_expansion
from treewise.files.grid import CellGrid, Request, by_position
from treewise.files.notes import quoted
from treewise.keywords import option
from treewise.table.schema import show_value
from treewise.words import listing

# By the ending of pyreadstat's function for each.
_SIGNATURES = {
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>|[h-s][\x01\x02]\x01\0",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
# A scale may label only its ends. With more unlabelled values than this, a column is a measurement.
_MOST_UNLABELLED = 10


def suffix_of(start: bytes) -> str | None:
    return next((suffix for suffix, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def read_statistical(content: Content, suffix: str, request: Request) -> CellGrid:
    try:
        import pyreadstat
    except ImportError:
        raise TreewiseError(
            "Reading SPSS, Stata and SAS files needs the stats extra: pip install 'treewise[stats]'."
        ) from None

    def read(**keywords: Any) -> Any:
        source = str(content.path) if content.path else io.BytesIO(content.data)
        reader = getattr(pyreadstat, f"read_{suffix}")
        return reader(source, encoding=request.options.encoding, output_format="polars", **keywords)

    try:
        facts = read(metadataonly=True)[1]
        check_expansion((facts.number_rows or 0) * facts.number_columns, content.size)
        table, facts = read()
        labels = facts.variable_value_labels
        # SAS keeps its labels in a catalog beside the data.
        if suffix == "sas7bdat" and (path := content.path):
            beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
            if catalog := next((file for file in beside if file.is_file()), None):
                formats = pyreadstat.read_sas7bcat(str(catalog), output_format="polars")[1].value_labels
                labels = {name: formats.get(label) for name, label in facts.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise TreewiseError(
            f"The SPSS, Stata or SAS file is damaged, cut short or in another encoding ({error})."
        ) from error
    columns = [_labelled(column, labels.get(column.name) or {}, request) for column in table]
    return CellGrid(table.columns, by_position(columns), decimal=".")


def _labelled(codes: pl.Series, labels: dict[Any, str], request: Request) -> pl.Series:
    """The labels in place of the codes, in the order of the codes."""
    is_text = codes.dtype == pl.String
    labels = {code: tidy(label) for code, label in labels.items() if isinstance(code, str) == is_text}
    if not labels or not (is_text or codes.dtype.is_numeric()):
        return codes
    present = {code for code in codes.drop_nulls().unique() if code != ""}
    gaps = set(request.options.gaps or ())
    names = {code: labels.get(code) or show_value(code) for code in sorted(present | labels.keys())}
    levels = {code: name for code, name in names.items() if gaps.isdisjoint((name, show_value(code)))}
    unlabelled, used = (
        present - labels.keys(),
        [code for code in levels if code in present and code in labels],
    )
    if known := (request.known or {}).get(codes.name):
        is_measurement = not any(isinstance(level, str) for level in known.categories)
    else:
        is_measurement = not is_text and (len(unlabelled) > _MOST_UNLABELLED or not used)
    if is_measurement:
        if used and not known:
            request.log.note(
                "labels",
                "Read as numbers, because few of its values have labels",
                codes.name,
                listing([f"{show_value(code)} is {quoted(labels[code])}" for code in used]),
                f"If those mean a missing value, give them to {option('gaps')}.",
            )
        dropped = [code for code in present if code not in levels]
        return codes.set(codes.is_in(dropped).fill_null(False), None) if dropped else codes
    texts = pl.Series(codes.name, map(levels.get, codes), dtype=pl.String)
    return texts.cast(pl.Enum(list(dict.fromkeys(levels.values()))))
