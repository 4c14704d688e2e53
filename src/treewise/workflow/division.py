"""Say which rows were scored, and why they were divided so. No cell is quoted, as the report shows this."""

import numpy as np

from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.words import plural


def holdout_wording(data: Dataset, held: Dataset) -> str:
    """Describe the held-out rows, with "{rows}" standing for "69 rows"."""
    rows = "{rows}" if data.time is None else f"the latest {{rows}} by {data.time_name!r},"
    if held.groups is not None:
        count = plural(len(np.unique(held.groups)), "group")
        return f"{rows} from {count}{_by(data.group_name)} held out from training"
    return f"{rows} held out from training{' with their copies' * (data.units is not None)}"


def folds_wording(data: Dataset, n_folds: int, is_own: bool = False) -> str:
    """`is_own` says that the folds are the user's, so that nothing is known about them."""
    plain = f"{{rows}}, each held out once in {n_folds}-fold cross-validation"
    if is_own:
        return plain
    if data.time is not None:
        plain = f"the latest {{rows}} by {data.time_name!r}, in {plural(n_folds, 'forward fold')}"
    if data.groups is not None:
        return f"{plain} of whole groups{_by(data.group_name)}"
    return plain + ", with their copies" * (data.units is not None)


def _by(name: str) -> str:
    return f" by {name!r}" if name else ""


def division_notes(data: Dataset) -> list[str]:
    """For rows that are about to be divided. Raises if they cannot be, in the way that was asked for."""
    if data.groups is not None and len(data) > 1 and not np.ptp(data.groups):
        raise TreewiseError(
            f"Every row is in the same group{_by(data.group_name)}, so no group can be held out."
        )
    notes = []
    if data.time is not None:
        undated = np.isneginf(data.time)
        if undated.all() or not np.ptp(data.time[~undated]):
            raise TreewiseError(
                f"{option('time')} needs earlier and later rows, but {data.time_name!r} does not vary."
            )
        if count := int(undated.sum()):
            notes.append(f"Counted as the earliest: {plural(count, 'row')} with no {data.time_name!r}.")
    if data.copies is not None and (count := len(data) - len(np.unique(data.copies))):
        verb = "is a copy" if count == 1 else "are copies"
        notes.append(
            f"{count:,} of the {len(data):,} rows {verb} of an earlier row. "
            "Copies are held out together, so that the tree is not scored on rows that it learned from."
        )
    return notes


def unused_notes(data: Dataset, kept: Dataset, held: Dataset) -> list[str]:
    if not (count := len(data) - len(kept) - len(held)):
        return []
    return [
        f"Neither grown on nor scored: {plural(count, 'row')}. The scored rows are both later and from other "
        "groups, so a group that runs across that time gives up its rows on one side."
    ]
