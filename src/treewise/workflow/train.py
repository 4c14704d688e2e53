"""Train: read a table, give its columns their roles, grow and score a tree, and make the files."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from treewise.assess.importance import gain_importances, root_column
from treewise.errors import TreewiseError
from treewise.files import ColumnReport, ReadOptions
from treewise.files.notes import about_file
from treewise.keywords import option, renamed
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import Settings
from treewise.output import check_outputs, write_outputs
from treewise.present.document import Block, Image, remark
from treewise.present.learner_notes import learner_notes
from treewise.present.scorecard import Evaluation, scorecard
from treewise.present.writers import Printable
from treewise.threads import refuse_forked_polars
from treewise.tree.modelfile import dumps
from treewise.workflow import summary, timing
from treewise.workflow.roles import ColumnChoices
from treewise.workflow.tables import Expected, Reader, name_of, path_of
from treewise.workflow.validate import Validated, default_division, validate

MODEL, PICTURE, REPORT = "model.json", "tree.svg", "report.html"
CHARTS = {"classification": "confusion.svg", "regression": "predictions.svg"}

# Told what is being done, and the share of it that is done if that is known.
StageProgress = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Scoring:
    """Which rows the tree is scored on, and pruned against.

    Parameters
    ----------
    test
        Grow on all rows, and score on this file.
    test_size
        The share of rows held out; 0 scores on the training rows. By default 0.2, or 5 folds under 100 rows.
    cv
        Score by K-fold cross-validation, and save the tree grown on all rows.
    validation
        For holdout and early pruning: prune against this file's rows.
    test_sheet
        The sheet of the test workbook, if it is not the training file's.
    """

    test: Any = None
    test_size: float | None = None
    cv: Any = None
    validation: Any = None
    test_sheet: str | None = None

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in (self.test, self.test_size, self.cv)) > 1:
            raise TreewiseError(
                f"Give only one of {option('test')}, {option('test_size')} and {option('cv')}."
            )
        if self.test_sheet is not None and self.test is None:
            raise TreewiseError(f"{option('test_sheet')} needs a workbook, given with {option('test')}.")
        if self.test_size is not None and not (isinstance(self.test_size, Real) and 0 <= self.test_size < 1):
            raise TreewiseError(
                f"{option('test_size')} must be a share, from 0 to below 1; got {self.test_size!r}."
            )
        if isinstance(self.cv, Integral) and int(self.cv) < 2:
            raise TreewiseError(f"{option('cv')} must be 2 or more; got {self.cv!r}.")

    def inputs(self, data: Any) -> list[str]:
        """The files that training reads, and must never overwrite."""
        paths = map(path_of, (data, self.test, self.validation))
        return [os.path.abspath(os.path.expanduser(path)) for path in paths if path]  # noqa: PTH100, PTH111


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Printable):
    """A tree with its scores, and all that was decided on the way."""

    validated: Validated
    notes: list[str]
    left_out: dict[str, str]  # the reason for each column that the tree was not offered
    columns: list[ColumnReport]
    source: str
    inputs: list[str]

    @property
    def evaluation(self) -> Evaluation:
        """The headline scores. Its `description` says which rows they came from."""
        return self.validated.evaluation

    @cached_property
    def files(self) -> dict[str, str]:
        """The name and the content of each file that `save` writes."""
        from treewise.present.draw import charts
        from treewise.present.draw.canvas import chart_svg
        from treewise.present.draw.picture import plot_tree
        from treewise.present.report import render_report

        result, model, evaluation = self.validated, self.validated.model, self.evaluation
        plot = charts.plot_confusion if evaluation.classes else charts.plot_predictions
        return {
            MODEL: dumps(model),
            PICTURE: plot_tree(model).svg,
            CHARTS[evaluation.task]: chart_svg(plot, evaluation),
            REPORT: render_report(
                model,
                evaluation,
                training=result.training,
                permutation=result.permutation,
                grown_on=result.grown_on,
                held_out=result.scored_on,
                columns=self.columns,
                left_out=self.left_out,
                notes=self.notes,
                source=self.source,
            ),
        }

    def save(self, out: str | os.PathLike[str] = "treewise-out") -> list[Path]:
        """Write the model, the pictures and the report into the folder `out`, and return their paths."""
        contents = {Path(out, name): content for name, content in self.files.items()}
        check_outputs(contents, self.inputs)
        write_outputs(contents)
        # A chart that an earlier run made for the other task would pass for this tree's.
        for name in set(CHARTS.values()) - set(self.files):
            with suppress(TreewiseError):
                check_outputs([Path(out, name)], self.inputs)
                Path(out, name).expanduser().unlink(missing_ok=True)
        return list(contents)

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values."""
        result, tree = self.validated, self.validated.model.tree
        return {
            "target": tree.target.name,
            "task": tree.target.task,
            "leaves": tree.n_leaves,
            "depth": tree.max_depth,
            **({"optimality_gap": result.model.proof.gap} if result.model.proof else {}),
            "root": root_column(tree),
            "features": list(tree.schema.inputs.names),
            "left_out": self.left_out,
            "notes": self.notes,
            "evaluation": result.evaluation.to_dict(),
            "training": (result.training or result.evaluation).to_dict(),
            "other_sizes": [
                {"leaves": leaves, "score": each.lead.value} for leaves, each in result.other_sizes
            ],
            "importances": dict(zip(tree.schema.inputs.names, gain_importances(tree).tolist(), strict=True)),
            "permutation_importances": result.permutation,
        }

    def blocks(self) -> Iterator[Block]:
        yield from self._note_blocks()
        yield from summary.brief_tree(self.validated.model.tree, None, 'print(result.model.export("text"))')
        yield from self.score_blocks()

    def score_blocks(self) -> Iterator[Block]:
        yield from map(remark, learner_notes(self.validated.model))
        yield ""
        yield from scorecard(self.evaluation, self.validated.training, brief=True)
        yield from summary.other_sizes(self.validated.model.tree, self.validated.other_sizes)
        yield from summary.importances(self.validated.model.tree, self.validated.permutation)

    def _note_blocks(self) -> Iterator[Block]:
        yield from (remark(f"Note: {note}") for note in self.notes)
        yield from [""] if self.notes else []

    def _repr_html_(self) -> str:
        from treewise.present.draw.picture import plot_tree
        from treewise.present.writers.html import render

        picture = Image(plot_tree(self.validated.model).svg, "The tree")
        return render("fragment.html", blocks=[*self._note_blocks(), picture, *self.score_blocks()])


def check_folder(out: str | os.PathLike[str], inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, a folder that `save` would refuse."""
    check_outputs([Path(out, name) for name in (MODEL, PICTURE, REPORT)], inputs)


def train_table(
    data: Any,
    columns: ColumnChoices,
    scoring: Scoring,
    parameters: Mapping[str, Any],
    files: ReadOptions,
    reader: Reader,
    progress: StageProgress = lambda stage, share: None,
    on_notes: Callable[[Sequence[str]], None] = lambda notes: None,
) -> Trained:
    """`data` is a file or a table, and `parameters` are fields of Settings. Notes are told as they arise."""
    refuse_forked_polars()
    notes: list[str] = []

    def note(texts: Sequence[str]) -> None:
        notes.extend(texts)
        on_notes(texts)

    def later_table(source: Any, sheet: Any) -> Dataset | None:
        if source is None:
            return None
        later, found = read_later(
            reader, source, replace(files, sheet=sheet), table.expected(rows.source.schema)
        )
        if sheet == files.sheet and _is_same(source, data):
            found.append("This is the training table, so scores on it flatter the tree.")
        note(found)
        return later

    progress("Reading", None)
    table = reader.training(data, columns.for_parameters(parameters), files)
    with renamed(cv="prune_cv", categorical_features="categorical"):
        settings = Settings(**table.parameters(parameters))
        settings.resolved(table.target.task)
        note(table.notes)
        rows = table.selection.dataset(categorical=settings.categorical_features, n_jobs=settings.n_jobs)
        rows = replace(rows, validation=later_table(scoring.validation, files.sheet))
        scoring_rows = replace(scoring, test=later_table(scoring.test, scoring.test_sheet or files.sheet))
        validated, untimely = _validate_over_time(rows, settings, scoring_rows, columns.keep, progress)
    note(validated.notes)
    style = table.style
    style = replace(style, time=validated.grown_on.time_name or None, unused=(*style.unused, *untimely))
    validated = replace(validated, model=replace(validated.model, reading=style.as_plain()))
    source = Path(name_of(data)).name if path_of(data) else ""
    left_out = table.selection.roles.left_out | untimely
    return Trained(validated, notes, left_out, table.describe_columns(), source, scoring.inputs(data))


def _validate_over_time(
    data: Dataset, settings: Settings, scoring: Scoring, keep: Sequence[str], progress: StageProgress
) -> tuple[Validated, dict[str, str]]:
    """Validate, and again if the time calls for another tree. Also return the columns left out."""
    test, test_size, cv = scoring.test, scoring.test_size, scoring.cv
    run = partial(validate, test=test, test_size=test_size, cv=cv, progress=partial(progress, "Growing"))
    result, notes = run(data, settings), []
    tree, ordinary = result.model.tree, timing.kept_columns(data, keep)
    is_drawn = result.evaluation.method == "holdout" or (
        result.evaluation.method == "cv" and isinstance(cv, Integral | None)
    )
    if is_drawn and (dated := timing.dated(data, ordinary)):
        progress("Checking the latest rows", None)
        if timed := timing.time_that_matters(dated, settings, tree, result.evaluation):
            data, notes = timed.data, [timed.note]
    if data.time is None:
        return result, {}
    progress("Checking the latest rows", None)
    by_default = test is None and test_size is None and cv is None
    scored_share = default_division(data.with_weight())[0] if by_default else test_size
    omission = timing.what_to_omit(data, settings, tree, ordinary, scored_share)
    if notes or any(omission):
        result = run(*omission.applied(data, settings))
    notes += omission.notes(data.time_name) + result.notes
    return replace(result, notes=notes), omission.reasons(data.time_name)


def read_later(
    reader: Reader, source: Any, files: ReadOptions, expected: Expected
) -> tuple[Dataset, list[str]]:
    """As `reader.labelled`, for a job that reads several tables: its notes and errors name this one."""
    name = name_of(source)
    try:
        rows, notes = reader.labelled(source, files, expected)
    except TreewiseError as error:
        raise TreewiseError(str(error) if name in str(error) else f"{name}: {error}") from None
    return rows, [about_file(name, text) for text in notes]


def _is_same(one: Any, other: Any) -> bool:
    paths = path_of(one), path_of(other)
    return one is other or (all(paths) and len({Path(str(path)).resolve() for path in paths}) == 1)
