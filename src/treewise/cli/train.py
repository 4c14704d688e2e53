"""`treewise train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import OUTPUT, PRUNING, READING, SCORING, Data, Folds, Json, TreeOptions
from treewise.cli.tables import DEFAULT_FILES, NO_CLUSTER, ClusterOptions, ColumnOptions, FileOptions
from treewise.present.document import Span, heading
from treewise.workflow.summary import brief_tree
from treewise.workflow.train import MODEL, Scoring, check_folder, train_table


@Parameter(name="*", group=SCORING)
@dataclass(frozen=True)
class ScoringOptions(Scoring):
    test: Annotated[str | None, Parameter(metavar="FILE")] = None
    test_size: Annotated[float | None, Parameter(metavar="F")] = None
    cv: Folds | None = None
    validation: Annotated[str | None, Parameter(group=PRUNING, metavar="FILE")] = None
    test_sheet: Annotated[str | None, Parameter(group=READING, metavar="NAME")] = None


def train(
    data: Data,
    /,
    *,
    scoring: ScoringOptions = ScoringOptions(),
    columns: ColumnOptions,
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
        The folder to write to.
    """
    check_folder(out, scoring.inputs(data))
    with terminal.progress() as progress, cluster.reader(data) as reader:
        trained = train_table(data, columns, scoring, tree.given(), files, reader, progress, terminal.notes)
        progress("Drawing", None)
        written = trained.save(out)
    if json:
        terminal.show_json(trained.to_dict() | {"files": list(map(str, written))})
        return
    terminal.show(brief_tree(trained.validated.model.tree, terminal.width(), f"treewise show {out / MODEL}"))
    wrote = [heading("Wrote"), Span(f" {', '.join(trained.files)} to {out}")]
    terminal.show([*trained.score_blocks(), "", wrote])
