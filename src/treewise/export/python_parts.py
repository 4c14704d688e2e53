"""The fixed parts of an exported Python module. Its readers take values as table/encode.py does."""

from treewise.table.calendar import CYCLES
from treewise.table.schema import CalendarPart

DOCSTRING = '''\
"""A decision tree, exported by Treewise.

`predict(row)` takes a dict from column name to value, with a key for each column that the tree
tests. None or NaN is a missing value, and a category that training never saw counts as one too.
A duration is compared in seconds.
"""'''

# By task, and by whether the tree blends.
PREDICT = {
    ("classification", False): '''\
def predict(row):
    """The row's class."""
    return _leaf(row)[0]


def predict_proba(row):
    """The probability of each class."""
    return dict.fromkeys(CLASSES, 0.0) | _leaf(row)[1]''',
    ("regression", False): '''\
def predict(row):
    """The row's predicted number."""
    return _leaf(row)''',
    ("classification", True): '''\
def predict(row):
    """The row's class: the likeliest, or the one of least expected cost. A tie goes to the first."""
    scores = list(predict_proba(row).values())
    if COSTS:
        scores = [-sum(chance * cost for chance, cost in zip(scores, costs)) for costs in COSTS]
    least = max(scores) - TIE
    return next(label for label, score in zip(CLASSES, scores) if score >= least)


def predict_proba(row):
    """The probability of each class."""
    total = dict.fromkeys(CLASSES, 0.0)
    for part, (_, probabilities) in _leaves(row):
        for label, probability in probabilities.items():
            total[label] += part * probability
    return total''',
    ("regression", True): '''\
def predict(row):
    """The row's predicted number."""
    return sum(part * value for part, value in _leaves(row))''',
}

LEAF = """\
def _leaf(row):
    x, found = _read(row), _tree
    while callable(found):  # a deep tree continues in another function
        found = found(x)
    return found"""

BLENDED_LEAVES = '''\
def _leaves(row):
    """Each leaf that the row reaches, with its part of the row. A gap can go down several branches."""
    x, waiting = _read(row), [(1.0, _tree)]
    for part, found in waiting:
        if callable(found):  # a deep tree continues in another function
            waiting.extend(found(x, part))
        else:
            yield part, found'''

IS_GAP = """\
def _is_gap(value):
    return value is None or type(value).__name__ == "NAType" or value != value"""

_NUMBER = '''\
def _number(value):
    """A duration becomes its seconds. A gap becomes NaN, which fails every comparison."""
    if _is_gap(value):
        return float("nan")
    if type(value).__name__ == "timedelta64":
        return float(value / type(value)(1, "s"))
    return value / type(value)(seconds=1) if hasattr(value, "total_seconds") else float(value)'''

_CATEGORY = '''\
def _category(value, known):
    """The known category that a value stands for, or None. 1, 1.0 and "1" are the same value."""
    if _is_gap(value):
        return None
    if value in known:
        return value
    if hasattr(value, "total_seconds") or hasattr(value, "__float__"):
        value = int(value) if hasattr(value, "__index__") else _number(value)
        same = [other for other in known if _untyped(other) == value]
    elif hasattr(value, "isoformat"):
        same = [other for other in known if _short_time(other) == _short_time(value)]
    elif isinstance(value, str):
        same = [other for other in known if not isinstance(other, str) and other == _untyped(value)]
    else:  # such as a pandas interval or period
        same = known & {value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)}
    return min(same) if len(same) == 1 else None


def _untyped(value):
    if not isinstance(value, str):
        return value
    for parse in (int, float):
        try:
            return parse(value)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(value.lower(), value)


def _short_time(value):
    """A date is the same as its midnight, and 9:30 as 09:30:00."""
    if getattr(value, "tzinfo", None) and hasattr(value, "date"):
        value = value.replace(tzinfo=None) - value.utcoffset()
    text = str(value).removesuffix(" 00:00:00")
    return (text.removesuffix(":00") if text.count(":") == 2 else text).removeprefix("0")'''

_DATETIME = '''\
def _datetime(value):
    """A date, a datetime, a pandas period's start or ISO text, as a datetime in UTC without a time zone."""
    if _is_gap(value):
        return None
    text = str(getattr(value, "start_time", value))
    moment = datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())'''

_DATE = """\
def _date(value):
    moment = _datetime(value)
    return moment and moment.date()"""

_TIME = """\
def _time(value):
    return None if _is_gap(value) else _datetime(f"2000-01-01 {value}").time()"""

_NAMED_PART = """\
def _{part}(value):
    moment = _datetime(value)
    names = "{names}".split()
    return moment and names[{position}]"""

_HOUR = """\
def _hour(value):
    return float("nan") if _is_gap(value) else _datetime(value).hour"""


def _named_part(part: CalendarPart, position: str) -> tuple[str, list[str]]:
    names = " ".join(CYCLES[part].names)
    return f"_{part}", [_NAMED_PART.format(part=part, names=names, position=position), _DATETIME]


# For each kind of column and each calendar part: the function that reads it, and all that this calls.
READERS = {
    "number": ("_number", [_NUMBER]),
    "duration": ("_number", [_NUMBER]),
    "category": ("_category", [_CATEGORY, _NUMBER]),
    "date": ("_date", [_DATE, _DATETIME]),
    "datetime": ("_datetime", [_DATETIME]),
    "time": ("_time", [_TIME, _DATETIME]),
    "weekday": _named_part("weekday", "moment.weekday()"),
    "month": _named_part("month", "moment.month - 1"),
    "hour": ("_hour", [_HOUR, _DATETIME]),
}
