"""What a column's name and values suggest: an identifier, a birth date, a give-away, or the task."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from treewise.arrays import Array, Floats, Ints
from treewise.table.schema import Task


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID_WORDS = _words(
    "id ids uid uuid guid identifier rowid rownum rownames unnamed sno srno slno ssn isbn "
    "mrn hhid subjid usubjid"
)
_ID_ENDINGS = tuple(_words("编号 編號 序号 序號 学号 學號 工号 单号 账号 卡号 号码 编码 番号 번호 姓名 氏名"))
# These also end the names of measurements (atomic number, heat index), so the word before them decides.
_NUMBER_WORDS = _words("number no nr num nummer numero número n° nº # index idx key code ref")
_PERSON_WORDS = _words(
    "respondent participant subject patient student employee customer client member user passenger person "
    "household"
)
_RECORD_WORDS = _PERSON_WORDS | _words(
    "row record entry case obs observation instance sample specimen serial sr sl s seq ticket invoice "
    "receipt order transaction booking policy claim loan account card passport phone mobile roll "
    "registration reference application item product"
)
# Alone, these name a counter, but also something that is counted or measured.
_COUNTER_WORDS = _NUMBER_WORDS | _RECORD_WORDS
_CLASS_WORDS = _words("class label category type group cluster species digit code id 类别 分类 标签")
# Before "id", these name a category, which new rows will have too.
_KIND_WORDS = _words("class label category type kind status species")
_BIRTH_DATE = re.compile(
    r"birth|\b(dob|born|bday)\b|geburt|geboorte|naissance|nacimiento|nascimento|nascita|出生|生日|生年月日"
)

_UNNAMED = re.compile(r"column_\d+")

_SCREENED_ROWS = 1000
_CONFIRMED_ROWS = 50_000


def name_words(name: str) -> list[str]:
    """PassengerId, passenger_id and "Passenger ID" all give ["passenger", "id"]."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\u024f])(?=[A-Za-z])", " ", name)
    return re.findall(r"n°|[^\W\d_]+|#", spaced.casefold())


def identifier_reason(column: pl.Series) -> str | None:
    """Why the column only tells rows apart, or None when a tree could learn from it."""
    is_text = column.dtype == pl.String
    if not (is_text or column.dtype.is_integer()):
        return None
    words = name_words(column.name)
    named = _names_an_identifier(words) or (is_text and words[-1:] == ["name"])
    maybe_counter = len(words) == 1 and words[0] in _COUNTER_WORDS
    # Without a header there is no name to go by. A numbering then starts at 0 or 1, as years do not.
    if _UNNAMED.fullmatch(column.name) and not is_text:
        maybe_counter = len(column) >= 10 and column.min() in (0, 1)
    if not (named or maybe_counter or may_name_groups(column.name) or (is_text and _rarely_repeats(column))):
        return None
    rows, values = len(column), column.drop_nulls()
    distinct = values.n_unique()
    all_differ = distinct == len(values) > max(2, rows / 2)
    counted = f"it identifies rows ({distinct:,} different values in {rows:,} rows)"
    # A named identifier may come round a few times, as in each season. A store's id comes round often.
    if named and (all_differ or distinct >= max(10, rows / 4)):
        return counted
    if group_rank(column):
        return f"it identifies groups of rows ({distinct:,} different values in {rows:,} rows)"
    if not is_text:
        is_dense = all_differ and np.ptp(values.to_numpy()) < 1.2 * rows
        return counted if is_dense else None
    if distinct >= 10 and (all_differ or (distinct >= 20 and values.is_unique().sum() > rows / 2)):
        return counted
    return None


def may_name_groups(name: str) -> bool:
    words = name_words(name)
    if _KIND_WORDS.intersection(words):
        return False
    return _names_an_identifier(words) or (_names_people(words) and words[1:] in ([], ["name"]))


def _names_people(words: list[str]) -> bool:
    """patient_id and id_patient do, and customer_segment_id does not."""
    rest = [word for word in words if word not in _ID_WORDS | _NUMBER_WORDS and word != "name"]
    return bool(rest) and rest[-1].removesuffix("id") in _PERSON_WORDS


class GroupRank(NamedTuple):
    """An identifier's claim to be the group. The greatest claim wins."""

    is_person: bool
    repeats_often: bool
    distinct: int


def group_rank(column: pl.Series) -> GroupRank | None:
    """None unless the column is an identifier whose values repeat."""
    is_text = column.dtype in (pl.String, pl.Enum)
    if not ((is_text or column.dtype.is_integer()) and may_name_groups(column.name)):
        return None
    words, values = name_words(column.name), column.drop_nulls()
    distinct, is_person = values.n_unique(), _names_people(words)
    # A dozen stores are categories that new rows will have too. A dozen patients are a sample.
    least = 5 if is_person and "".join(words).endswith("id") else min(20, max(10, len(column) / 4))
    if not least <= distinct <= len(values) - 0.02 * len(column):
        return None
    return GroupRank(is_person, distinct <= len(values) / 1.5, distinct)


def is_birth_date(name: str, days: Floats) -> bool:
    """By its name, or because it spreads over decades in no order and at no regular step."""
    if _BIRTH_DATE.search(" ".join(name_words(name))):
        return True
    steps = np.diff(days)
    if np.ptp(days) < 20 * 365 or max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9:
        return False
    moments, counts = np.unique(days, return_counts=True)
    gaps = np.diff(moments)
    return not ((counts == np.median(counts)).mean() > 0.9 and (gaps <= 1.1 * np.median(gaps)).mean() > 0.75)


def _names_an_identifier(words: list[str]) -> bool:
    if not words:
        return False
    if words in (["ticket"], ["invoice"], ["passport"], ["phone"], ["serial"]):
        return True
    if words[0] in _ID_WORDS or words[-1] in _ID_WORDS or words[-1].endswith(_ID_ENDINGS):
        return True
    joined = "".join(words[-2:])
    return any(
        joined.removesuffix(ending) in _RECORD_WORDS
        for ending in (*_NUMBER_WORDS, "id")
        if joined.endswith(ending)
    )


def _rarely_repeats(column: pl.Series) -> bool:
    sample = column.gather_every(max(1, len(column) // 200)).to_list()
    return len(set(sample)) > len(sample) / 3


def counts_rows(column: pl.Series) -> bool:
    if not column.dtype.is_integer() or len(column) < 10 or column.has_nulls():
        return False
    return bool(
        column[0] in (0, 1) and column[-1] - column[0] == len(column) - 1 and (column.diff() == 1).all()
    )


def infer_task(labels: pl.Series) -> tuple[Task, str]:
    """The task for a target of numbers, and the reason in words."""
    values, counts = np.unique(labels.to_numpy(), return_counts=True)
    distinct = len(values)
    if distinct <= 2:
        return "classification", f"has only {'two values' if distinct == 2 else 'one value'}"
    if (values != np.rint(values)).any():
        return "regression", "holds numbers with fractions"
    repeats = counts.mean()
    consecutive = values[0] in (0, 1) and values[-1] - values[0] == distinct - 1
    if distinct <= 10 and repeats >= (2 if consecutive else 3):
        return "classification", f"holds only {distinct} different whole numbers"
    if repeats >= 2 and _CLASS_WORDS.intersection(name_words(labels.name)[-1:]):
        return "classification", "is named like a class and holds whole numbers"
    # A count or a measurement thins out towards its ends. Numbered classes do not.
    if consecutive and distinct <= 50 and counts.min() >= max(5, repeats / 2):
        return "classification", f"looks like {distinct} numbered classes of similar size"
    return "regression", f"holds {distinct:,} different numbers"


def give_aways(features: pl.DataFrame, labels: pl.Series, task: Task) -> list[str]:
    """The columns that predict the target almost perfectly on their own."""
    if len(labels) < 20:  # in so few rows, that happens by chance
        return []
    suspects = features.columns
    for size, tolerance in ((_SCREENED_ROWS, 0.1), (_CONFIRMED_ROWS, 0.01)):
        # In random order, or the ties of any column would look sorted in a file that is sorted by its target.
        rows: Ints = np.random.default_rng(0).choice(len(labels), min(size, len(labels)), replace=False)
        ranks = labels.gather(rows).rank("dense").to_numpy().astype(np.int64)
        sample = features[suspects][rows]
        suspects = [column.name for column in sample if _disorder(column, ranks, task) <= tolerance]
        if not suspects or (size == _CONFIRMED_ROWS and ranks.max() == 1):
            return []
    return suspects


def _disorder(column: pl.Series, ranks: Array, task: Task) -> float:
    """How much the target differs between neighbours in `column`: 0 not at all, 1 as by chance."""
    is_text = column.dtype in (pl.String, pl.Enum, pl.Boolean)
    values = (column.hash() if is_text else column.to_physical()).to_numpy()
    order = np.argsort(values, kind="stable")
    steps = np.diff(ranks[order])
    if is_text:  # categories have no order, so only equal ones are neighbours
        steps = steps[np.diff(values[order]) == 0]
        if len(steps) < len(ranks) / 2:
            return 1.0
    shares = np.bincount(ranks)[1:] / len(ranks)
    if len(shares) == 1:  # a rare class may be absent from a sample
        return 0.0
    if task == "regression":
        return (
            float(np.mean(steps**2) / (2 * ranks.var())) * 5
        )  # a good measurement must not look like a copy
    if len(shares) > len(ranks) / 4:
        return 1.0
    unavoidable = 0 if is_text else len(shares) - 1
    by_chance = len(steps) * (1 - shares @ shares) - unavoidable
    return float((np.count_nonzero(steps) - unavoidable) / by_chance) if by_chance >= 5 else 1.0
