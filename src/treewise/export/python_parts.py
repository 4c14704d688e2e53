"""The fixed parts of an exported Python module. Its readers take values as table/encode.py does."""

DOCSTRING = '''\
"""A decision tree, exported by Treewise.

`predict(row)` takes a dict from column name to value, with a key for each column that the tree
tests. None or NaN is a missing value, and a category that training never saw counts as one too.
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

READERS = {
    "number": '''\
def _number(value):
    """A gap becomes NaN, which fails every comparison."""
    return float("nan" if _is_gap(value) else value)''',
    "category": '''\
def _category(value, known):
    """The known category that a value stands for, or None. 1, 1.0 and "1" are the same value."""
    if _is_gap(value):
        return None
    if hasattr(value, "isoformat"):
        value = str(value)
    if value in known:
        return value
    others = [other for other in known if isinstance(other, str) != isinstance(value, str)]
    same = [other for other in others if _untyped(other) == _untyped(value)]
    return same[0] if len(same) == 1 else None


def _untyped(value):
    if not isinstance(value, str):
        return value
    for parse in (int, float):
        try:
            return parse(value)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(value.lower(), value)''',
    "date": """\
def _date(value):
    moment = _datetime(value)
    return moment and moment.date()""",
    "datetime": '''\
def _datetime(value):
    """A date, a datetime or ISO text, as a datetime in UTC without a time zone."""
    if _is_gap(value):
        return None
    moment = datetime.datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())''',
}
