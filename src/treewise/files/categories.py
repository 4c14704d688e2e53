"""Clean a column of categories: spaces, spellings of a gap, and stray spellings of a level."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import cast

import polars as pl

from treewise.errors import folded
from treewise.files import bands
from treewise.files.cells import GAPS, parse_number, tidy
from treewise.files.notes import NoteLog, quoted
from treewise.files.options import ReadOptions
from treewise.files.parsed import counts_of, translated
from treewise.keywords import option
from treewise.table.schema import Value
from treewise.words import listing

_REGIONS = {"EU", "EMEA", "APAC", "LATAM", "AMER", "MEA", "MENA", "ANZ", "APJ", "ROW", "ASIA", "EUROPE"}
_TWO_LETTER_WORDS = {"NO", "OK", "ON", "UP", "HI", "LO", "SI", "JA"}
# AA, Aa and aa: here case is the meaning.
_GENOTYPE = re.compile(r"(?:([a-z])\1/?)+|([a-z])/\2")
# With more different values than this, a column holds names or free text, not levels with stray spellings.
_MOST_LEVELS = 100_000
_BOOLEANS = {"true": True, "false": False}
_UNTIDY = r"^\s|\s$|^$|[\p{M}\p{Cc}\p{Cf}\xa0]"


def _levels_to_check(cells: pl.Series, options: ReadOptions) -> list[str]:
    """The column's distinct values; in free text, only those that may need cleaning."""
    is_varied = len(cells) > _MOST_LEVELS and cells.gather_every(len(cells) // 1000).n_unique() > 100
    if is_varied and cast(int, cells.approx_n_unique()) > _MOST_LEVELS:
        cells = cells.filter(cells.str.contains(_UNTIDY) | cells.is_in({*GAPS, *(options.gaps or ())}))
    return cells.unique().drop_nulls().to_list()


def clean_categories(
    cells: pl.Series, options: ReadOptions, log: NoteLog, na_is_gap: bool, may_be_boolean: bool
) -> pl.Series:
    """`na_is_gap` says that the file's columns of numbers write NA for a gap."""
    meanings: dict[str, str | None] = {cell: tidy(cell) or None for cell in _levels_to_check(cells, options)}
    levels = {level for level in meanings.values() if level}
    gaps = levels.intersection(GAPS if options.gaps is None else options.gaps)
    if options.gaps is None and "NA" in gaps and _na_is_a_code(levels - gaps, na_is_gap):
        gaps.remove("NA")
        log.note(
            "na_kept",
            "Kept 'NA' as a category, like the codes beside it",
            cells.name,
            remedy=f"If it is a gap, pass {option('gaps', ['NA'])}.",
        )
    report_gaps(gaps, cells.name, log)
    levels -= gaps
    if may_be_boolean and levels and all(level.lower() in _BOOLEANS for level in levels):
        return as_booleans(
            _changed(cells, {cell: level if level in levels else None for cell, level in meanings.items()})
        )
    joined: dict[str, str] = {}
    if not options.keep_spellings and len(set(map(_spelling_key, levels))) < len(levels):
        counts: Counter[str] = Counter()
        for cell, count in counts_of(cells).items():
            counts[meanings[cell] or ""] += count
        joined = _stray_spellings({level: counts[level] for level in sorted(levels)}, cells.name, log)
    cleaned = {
        cell: None if level in gaps else joined.get(level or "", level) for cell, level in meanings.items()
    }
    cells = _changed(cells, cleaned)
    # In free text, `levels` holds only some of the values.
    if (order := bands.in_order(levels - joined.keys())) and cells.drop_nulls().is_in(order).all():
        log.note("bands", "Put the bands in order", cells.name, listing(list(map(quoted, order))))
        return cells.cast(pl.Enum(order))
    return cells


class CategoryMatcher:
    """Cleans new rows, so that each spelling of one of a model's categories becomes that category."""

    def __init__(self, categories: Collection[Value], options: ReadOptions, ignore_stops: bool) -> None:
        self._known = {level for level in categories if isinstance(level, str)}
        self._is_boolean = any(isinstance(level, bool) for level in categories)
        self._options, self._key = options, _spelling_key if ignore_stops else folded
        self.joined: dict[str, str] = {}

    def matched(self, cells: pl.Series) -> pl.Series:
        known, gaps = self._known, GAPS if self._options.gaps is None else self._options.gaps
        meanings: dict[str, str | None] = {}
        for cell in set(cells.unique().drop_nulls().to_list()) - known:
            level = tidy(cell)
            meanings[cell] = level if level in known or (level and level not in gaps) else None
            if (
                meanings[cell]
                and level not in known
                and len(found := self._alike.get(self._likeness(level), [])) == 1
            ):
                meanings[cell] = self.joined[level] = found[0]
        cleaned = _changed(cells, meanings)
        return as_booleans(cleaned) if self._is_boolean else cleaned

    @cached_property
    def _alike(self) -> dict[str | float, list[str]]:
        alike = defaultdict(list)
        for category in self._known:
            alike[self._likeness(category)].append(category)
        return alike

    def _likeness(self, level: str) -> str | float:
        """Equal for 1, 1.0 and 01, and for stray spellings of one word."""
        number = parse_number(level)
        if number and not (number.unit or number.currency or number.is_ambiguous) and len(level) < 16:
            return number.value(".") or 0.0
        key = self._key(level)
        return level if self._options.keep_spellings or _GENOTYPE.fullmatch(key) else key


def _without_stop(level: str) -> str:
    return level.rstrip(".。 ") or level


def _spelling_key(level: str) -> str:
    """The same for spellings that differ only in case, spacing or a closing full stop."""
    return folded(_without_stop(level))


def as_booleans(cells: pl.Series) -> pl.Series:
    """Booleans if every cell is true or false, in any case. Otherwise the cells as they are."""
    present = cells.drop_nulls()
    if present.is_empty() or present[0].lower() not in _BOOLEANS:
        return cells
    meanings = {cell: _BOOLEANS.get(cell.lower()) for cell in present.unique()}
    return cells if None in meanings.values() else translated(cells, meanings, pl.Boolean())


def report_gaps(spellings: Collection[str], name: str, log: NoteLog) -> None:
    if spellings:
        log.guess("gaps", f"Read {listing([quoted(gap) for gap in sorted(spellings)])} as missing", name)


def _na_is_a_code(levels: set[str], na_is_gap: bool) -> bool:
    if any(level.upper() in _REGIONS for level in levels):
        return True
    codes = {level for level in levels if re.fullmatch("[A-Z]{2}", level)} - _TWO_LETTER_WORDS
    return not na_is_gap and len(codes) > len(levels) / 2


def _stray_spellings(counts: dict[str, int], name: str, log: NoteLog) -> dict[str, str]:
    """Each rare spelling, and the common one that it joins."""
    groups = defaultdict(list)
    for level in counts:
        groups[_spelling_key(level)].append(level)
    joined, apart = {}, []
    for key, spellings in groups.items():
        usual, *others = sorted(spellings, key=counts.__getitem__, reverse=True)
        # In a short code, case is more likely to be meant.
        rarity = 3 if len(key) > 2 else 10
        for other in others:
            is_rare = counts[other] * rarity <= counts[usual] or (
                counts[other] == 1 and counts[usual] > rarity // 3
            )
            if _without_stop(other).split() == _without_stop(usual).split() or (
                is_rare and not _GENOTYPE.fullmatch(key)
            ):
                joined[other] = usual
            else:
                apart.append(f"{quoted(usual)} and {quoted(other)}")
    report_joined(joined, name, log)
    if apart:
        what = "Kept apart spellings that differ only in case or spacing but look meant"
        log.note("spellings_apart", what, name, listing(apart))
    return joined


def report_joined(joined: dict[str, str], name: str, log: NoteLog) -> None:
    if joined:
        pairs = listing([f"{quoted(stray)} as {quoted(usual)}" for stray, usual in sorted(joined.items())])
        remedy = f"To keep them apart, pass {option('keep_spellings', True)}."
        log.note("spellings_joined", "Read stray spellings as the usual ones", name, pairs, remedy)


def _changed(cells: pl.Series, meanings: dict[str, str | None]) -> pl.Series:
    changes = {cell: meaning for cell, meaning in meanings.items() if cell != meaning}
    if not changes:
        return cells
    return cells.replace(
        pl.Series(list(changes), dtype=pl.String), pl.Series(list(changes.values()), dtype=pl.String)
    )
