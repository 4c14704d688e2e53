"""Clean a column of categories: spaces, spellings of a gap, and stray spellings of a level."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import cast

import polars as pl

from treewise.files.cells import GAPS, folded, parse_number, tidy
from treewise.files.notes import NoteLog, listing, quoted
from treewise.files.options import ReadOptions
from treewise.files.parsed import counts_of
from treewise.keywords import option

_REGIONS = {"EU", "EMEA", "APAC", "LATAM", "AMER", "MEA", "MENA", "ANZ", "APJ", "ROW", "ASIA", "EUROPE"}
_TWO_LETTER_WORDS = {"NO", "OK", "ON", "UP", "HI", "LO", "SI", "JA"}
# AA, Aa and aa: here case is the meaning.
_GENOTYPE = re.compile(r"(?:([a-z])\1/?)+|([a-z])/\2")
# With more different values than this, a column holds names or free text, not levels with stray spellings.
_MOST_LEVELS = 100_000
_UNTIDY = r"^\s|\s$|^$|[\p{M}\p{Cc}\p{Cf}\xa0]"


def _levels_to_check(cells: pl.Series, options: ReadOptions) -> list[str]:
    """The column's distinct values; in free text, only those that may need cleaning."""
    is_varied = len(cells) > _MOST_LEVELS and cells.gather_every(len(cells) // 1000).n_unique() > 100
    if is_varied and cast(int, cells.approx_n_unique()) > _MOST_LEVELS:
        cells = cells.filter(cells.str.contains(_UNTIDY) | cells.is_in({*GAPS, *(options.gaps or ())}))
    return cells.unique().drop_nulls().to_list()


def clean_categories(cells: pl.Series, options: ReadOptions, log: NoteLog, na_is_gap: bool) -> pl.Series:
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
    joined: dict[str, str] = {}
    if not options.keep_spellings and len(set(map(folded, levels))) < len(levels):
        counts: Counter[str] = Counter()
        for cell, count in counts_of(cells).items():
            counts[meanings[cell] or ""] += count
        joined = _stray_spellings({level: counts[level] for level in sorted(levels)}, cells.name, log)
    return _changed(
        cells,
        {cell: None if level in gaps else joined.get(level or "", level) for cell, level in meanings.items()},
    )


def match_categories(
    cells: pl.Series, known: Collection[str], options: ReadOptions, log: NoteLog
) -> pl.Series:
    """Clean new rows, so that each spelling of a `known` category becomes that category."""
    known = set(known)
    gaps = GAPS if options.gaps is None else options.gaps
    meanings: dict[str, str | None] = {}
    unknown = {}
    for cell in cells.unique().drop_nulls().sort().to_list():
        if cell not in known:
            level = tidy(cell)
            meanings[cell] = level if level in known or (level and level not in gaps) else None
            if meanings[cell] and level not in known:
                unknown[cell] = level
    if unknown:
        alike = defaultdict(list)
        for category in known:
            alike[_likeness(category, options)].append(category)
        joined = {
            cell: found[0]
            for cell, level in unknown.items()
            if len(found := alike[_likeness(level, options)]) == 1
        }
        _report_joined({unknown[cell]: category for cell, category in joined.items()}, cells.name, log)
        meanings |= joined
    return _changed(cells, meanings)


def _likeness(level: str, options: ReadOptions) -> str | float:
    """Equal for 1, 1.0 and 01, and for spellings that differ only in case or spacing."""
    number = parse_number(level)
    if number and not (number.unit or number.currency or number.is_ambiguous) and len(level) < 16:
        return number.value(".") or 0.0
    key = folded(level)
    return level if options.keep_spellings or _GENOTYPE.fullmatch(key) else key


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
        groups[folded(level)].append(level)
    joined, apart = {}, []
    for key, spellings in groups.items():
        usual, *others = sorted(spellings, key=counts.__getitem__, reverse=True)
        # In a short code, case is more likely to be meant.
        rarity = 3 if len(key) > 2 else 10
        for other in others:
            is_rare = counts[other] * rarity <= counts[usual] or (
                counts[other] == 1 and counts[usual] > rarity // 3
            )
            if other.split() == usual.split() or (is_rare and not _GENOTYPE.fullmatch(key)):
                joined[other] = usual
            else:
                apart.append(f"{quoted(usual)} and {quoted(other)}")
    _report_joined(joined, name, log)
    if apart:
        what = "Kept apart spellings that differ only in case or spacing but look meant"
        log.note("spellings_apart", what, name, listing(apart))
    return joined


def _report_joined(joined: dict[str, str], name: str, log: NoteLog) -> None:
    if joined:
        pairs = listing([f"{quoted(stray)} as {quoted(usual)}" for stray, usual in joined.items()])
        remedy = f"To keep them apart, pass {option('keep_spellings', True)}."
        log.note("spellings_joined", "Read stray spellings as the usual ones", name, pairs, remedy)


def _changed(cells: pl.Series, meanings: dict[str, str | None]) -> pl.Series:
    changes = {cell: meaning for cell, meaning in meanings.items() if cell != meaning}
    if not changes:
        return cells
    return cells.replace(
        pl.Series(list(changes), dtype=pl.String), pl.Series(list(changes.values()), dtype=pl.String)
    )
