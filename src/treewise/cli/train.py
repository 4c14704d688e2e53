"""`treewise train`, in stages: guard the outputs, read, grow and score, render, write, print."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from treewise.assess.importance import gain_importances, root_column
from treewise.cli import summary, terminal
from treewise.cli.cluster import NO_CLUSTER, ClusterOptions, hold_dataset
from treewise.cli.options import (
    OUTPUT,
    PRUNING,
    READING,
    SCORING,
    ColumnOptions,
    Data,
    Folds,
    Json,
    TreeOptions,
)
from treewise.cli.tables import DEFAULT_FILES, Dataset, FileOptions, load_dataset
from treewise.errors import TreewiseError
from treewise.files import ColumnReport
from treewise.learn.parameters import Settings
from treewise.output import check_outputs, output_path
from treewise.present.document import Block, Span, heading
from treewise.present.scorecard import scorecard
from treewise.tree.modelfile import dumps
from treewise.workflow.sample import Sample
from treewise.workflow.validate import Validated, validate

MODEL, PICTURE, REPORT = "model.json", "tree.svg", "report.html"
CHARTS = {"classification": "confusion.svg", "regression": "predictions.svg"}


@Parameter(name="*", group=SCORING)
@dataclass(frozen=True)
class ScoringOptions:
    test: Annotated[str | None, Parameter(metavar="FILE")] = None
    """Grow on all rows, and score on this file."""
    test_size: Annotated[float | None, Parameter(validator=validators.Number(gte=0, lt=1), metavar="F")] = (
        None
    )
    """The share of rows held out; 0 scores on the training rows. By default 0.2, or --cv 5 under 100 rows."""
    cv: Folds | None = None
    """Score by K-fold cross-validation, and save the tree grown on all rows."""
    validation: Annotated[str | None, Parameter(group=PRUNING, metavar="FILE")] = None
    """For --prune holdout and early: prune against this file's rows."""
    test_sheet: Annotated[str | None, Parameter(group=READING, metavar="NAME")] = None
    """The sheet of the --test workbook, if it is not the one that --sheet names."""

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in (self.test, self.test_size, self.cv)) > 1:
            raise TreewiseError("Give only one of --test, --test-size and --cv.")
        if self.test_sheet is not None and self.test is None:
            raise TreewiseError("--test-sheet needs a workbook, given with --test.")


@dataclass(frozen=True, eq=False)
class Trained:
    """Everything that `train` writes and prints."""

    validated: Validated
    source: str
    columns: list[ColumnReport]
    left_out: dict[str, str]
    notes: list[str]


def train(
    data: Data,
    /,
    *,
    columns: ColumnOptions,
    scoring: ScoringOptions = ScoringOptions(),
    out: Annotated[Path, Parameter(group=OUTPUT, metavar="DIR")] = Path("treewise-out"),
    json: Json = False,
    tree: TreeOptions = TreeOptions(),  # noqa: B008
    files: FileOptions = DEFAULT_FILES,
    cluster: ClusterOptions = NO_CLUSTER,
) -> None:
    """
    Parameters
    ----------
    out
        The folder for the model, the pictures and the report.
    """
    inputs = (data, scoring.test, scoring.validation)
    check_outputs([out / name for name in (MODEL, PICTURE, REPORT)], inputs)
    with terminal.progress() as progress, cluster.pool(data) as pool:
        progress("Reading", None)
        dataset = hold_dataset(pool, data, columns, files) if pool else load_dataset(data, columns, files)
        check_outputs([out / CHARTS[dataset.selection.task]], inputs)
        trained = grow(data, dataset, scoring, tree, files, progress)
        progress("Drawing", None)
        rendered = render(trained)
    write(out, rendered, inputs)
    if json:
        terminal.show_json(as_json(trained) | {"files": [str(out / name) for name in rendered]})
    else:
        terminal.show(as_blocks(trained, out, list(rendered)))


def grow(
    source: str,
    dataset: Dataset,
    scoring: ScoringOptions,
    options: TreeOptions,
    files: FileOptions,
    progress: terminal.Progress,
) -> Trained:
    notes: list[str] = []

    def note(texts: Sequence[str]) -> None:
        notes.extend(texts)
        terminal.notes(texts)

    def load(path: str | None, sheet: str | None) -> Sample | None:
        if path is None:
            return None
        sample, found = dataset.load_like(path, replace(files, sheet=sheet))
        if sheet == files.sheet and Path(path).resolve() == Path(source).resolve():
            found.append("This is the training file, so scores on it flatter the tree.")
        note([f"{path}: {text}" for text in found])
        return sample

    settings = Settings(**dataset.parameters(options))
    note(dataset.notes)
    validated = validate(
        dataset.sample,
        settings,
        dataset.selection.task,
        test=load(scoring.test, scoring.test_sheet or files.sheet),
        test_size=scoring.test_size,
        cv=scoring.cv,
        validation=load(scoring.validation, files.sheet),
        progress=partial(progress, "Growing"),
    )
    note(validated.notes)
    if (scoring.cv or 0) > (rows := validated.evaluation.rows):
        note([f"--cv {scoring.cv} is more than the {rows:,} rows, so fewer folds were used."])
    validated = replace(validated, model=replace(validated.model, reading=dataset.style.as_plain()))
    name = "standard input" if source == "-" else Path(source).name
    return Trained(validated, name, dataset.columns, dataset.selection.left_out, notes)


def render(trained: Trained) -> dict[str, bytes]:
    """Each file's name and content."""
    from treewise.present.draw import charts
    from treewise.present.draw.canvas import chart_svg
    from treewise.present.draw.picture import plot_tree
    from treewise.present.report import render_report

    result = trained.validated
    model, evaluation = result.model, result.evaluation
    plot = charts.plot_predictions if model.tree.is_regression else charts.plot_confusion
    texts = {
        MODEL: dumps(model),
        PICTURE: plot_tree(model).svg,
        CHARTS[evaluation.task]: chart_svg(plot, evaluation),
        REPORT: render_report(
            model,
            evaluation,
            training=result.training,
            permutation=result.permutation,
            columns=trained.columns,
            left_out=trained.left_out,
            notes=trained.notes,
            source=trained.source,
        ),
    }
    return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}


def write(out: Path, rendered: dict[str, bytes], inputs: Sequence[str | None]) -> None:
    """No earlier file is replaced until all the new ones are on the disk."""
    with ExitStack() as stack:
        for name, content in rendered.items():
            stack.enter_context(output_path(out / name)).write_bytes(content)
    # A chart that an earlier run made for the other task would pass for this tree's.
    for name in set(CHARTS.values()) - set(rendered):
        with suppress(TreewiseError):
            check_outputs([out / name], inputs)
            (out / name).expanduser().unlink(missing_ok=True)


def as_json(trained: Trained) -> dict[str, Any]:
    result = trained.validated
    tree = result.model.tree
    names = tree.schema.names
    return {
        "target": tree.target.name,
        "task": tree.target.task,
        "leaves": tree.n_leaves,
        "depth": tree.max_depth,
        "root": root_column(tree),
        "features": names,
        "left_out": trained.left_out,
        "notes": trained.notes,
        "evaluation": result.evaluation.to_dict(),
        "training": (result.training or result.evaluation).to_dict(),
        "importances": dict(zip(names, gain_importances(tree).tolist(), strict=True)),
        "permutation_importances": result.permutation,
    }


def as_blocks(trained: Trained, out: Path, written: Sequence[str]) -> Iterator[Block]:
    result = trained.validated
    yield from summary.brief_tree(result.model.tree, terminal.width(), out / MODEL)
    yield ""
    yield from scorecard(result.evaluation, result.training)
    yield from summary.importances(result.model.tree, result.permutation)
    yield ""
    yield [heading("Wrote"), Span(f" {', '.join(written)} to {out}")]
