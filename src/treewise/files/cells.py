"""What one cell's text can mean: a gap, a number, or a spelling of something else."""

import re
import unicodedata
from typing import NamedTuple

from treewise.files.options import DecimalMark

# These mean "missing" in any column, except where `categories` finds that NA is a code.
GAPS = frozenset(
    {"NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "null", "Null", "NULL", "NaT"}
    | {"?", ".", "？", "<NA>", "\\N", "#N/A", "#NULL!"}
)
# Among numbers or dates these do too, in any case. Among words they may well be categories.
GAPS_AMONG_VALUES = {gap.casefold() for gap in GAPS} | {"none", "nil", "missing", "-", "--", "–", "—", ".."}

_PADDING = re.compile(r"^[\s\0\ufeff\u200b]+|[\s\0\ufeff\u200b]+$")

_CURRENCY = r"(?:[A-Z]{1,2}\$|[$€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR)"
_UNIT = r"[%‰]|°[CF]?|[^\W\d_]{1,7}(?:/[^\W\d_]{1,3}|(?<=m)[23])?"
NUMBER = re.compile(
    rf"(?P<sign>[+-])?(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>[+-])?)?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’]| (?=\d{3}))*)(?P<exponent>[eE][+-]?\d+)?"
    rf" ?(?:(?P<late_currency>{_CURRENCY})|(?P<unit>{_UNIT}))?"
)
_INFINITY = re.compile(r"([+-]?)(?:inf|infinity|∞)", re.IGNORECASE)
DIGITS = {
    # Groups of two are the Indian style: 12,34,567.
    ".": re.compile(
        r"(\d*|[1-9]\d{0,2}([, '’])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(?P<part>\d*))?"
    ),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([. '’])\d{3}(?:\2\d{3})*)(?:,(?P<part>\d+))?"),
}
_NO_GROUPING = str.maketrans("", "", "., '’")


class Number(NamedTuple):
    """A number's value if the decimal mark is a point, and if it is a comma. None where it cannot be."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""
    currency: str = ""

    @property
    def proven_mark(self) -> DecimalMark | None:
        if self.with_point is None:
            return ","
        return "." if self.with_comma is None else None

    @property
    def is_ambiguous(self) -> bool:
        return self.proven_mark is None and self.with_point != self.with_comma

    def value(self, mark: DecimalMark) -> float | None:
        return self.with_point if (self.proven_mark or mark) == "." else self.with_comma


def parse_number(cell: str) -> Number | None:
    text = cell.strip() if cell.isascii() else unicodedata.normalize("NFKC", tidy(cell))
    text = text.replace("−", "-").replace("–", "-")
    in_brackets = text.startswith("(") and text.endswith(")")  # an accountant's minus
    if text.endswith("-") and "." in text.replace(",", "."):  # a ledger's minus; 3- may be a grade
        text = "-" + text[:-1]
    if not (match := NUMBER.fullmatch(text[1:-1] if in_brackets else text)):
        infinity = _INFINITY.fullmatch(text)
        return Number(value := float(f"{infinity[1]}inf"), value) if infinity else None
    sign = "-" if in_brackets or "-" in (match["sign"], match["late_sign"]) else ""
    with_point, with_comma = (
        float(f"{sign}0{parts[1].translate(_NO_GROUPING)}.{parts['part'] or ''}{match['exponent'] or ''}")
        if (parts := style.fullmatch(match["digits"]))
        else None
        for style in DIGITS.values()
    )
    if match["exponent"] and with_point is not None and with_comma is not None:
        # Nobody groups thousands before an exponent.
        with_point, with_comma = (
            (None, with_comma) if "," in text else (with_point, None if "." in text else with_comma)
        )
    if with_point is None and with_comma is None:
        return None
    return Number(
        with_point, with_comma, match["unit"] or "", match["currency"] or match["late_currency"] or ""
    )


def is_number(cell: str) -> bool:
    """A number with no word beside it, so not 1st or 3a."""
    number = parse_number(cell)
    return number is not None and not number.unit.isalpha()


def tidy(cell: str) -> str:
    """Without the space around it, and with one form for each accent, space and line break."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _PADDING.sub("", cell)).replace("\xa0", " ").replace("\r\n", "\n")


def is_gap_among_values(cell: str, gaps: tuple[str, ...] | None = None) -> bool:
    text = tidy(cell)
    return not text or (text.casefold() in GAPS_AMONG_VALUES if gaps is None else text in gaps)
