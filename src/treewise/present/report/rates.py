"""The report's sections on rates: how well the tree ranks, and each segment on the held-out rows."""

from treewise.assess.segments import Placed
from treewise.export.text import tree_notes
from treewise.learn.dataset import Dataset
from treewise.present.diagram.labels import Labels
from treewise.present.document import Block, Image, Paragraph, Section, remark
from treewise.present.draw.canvas import chart_svg
from treewise.present.draw.rate_charts import plot_calibration, plot_gains, plot_roc
from treewise.present.scorecard import Evaluation, cutoff_table, positive_title
from treewise.present.segments import SegmentTable
from treewise.tree.model import Model
from treewise.tree.predict import features_for
from treewise.tree.wording import FALLBACK_NOTE


def ranking_section(evaluation: Evaluation) -> Section | None:
    if not evaluation.can_rank or len(evaluation.ranking.rows) < 2:
        return None
    title = positive_title(evaluation)
    charts = {plot_roc: "ROC curve", plot_gains: "Gains", plot_calibration: "Calibration"}
    blocks: list[Block] = [
        remark(
            f"A cut-off flags the rows whose probability of {title} is at least that high. Caught is the "
            "share of that class that is flagged, precision is the share of flagged rows that are in it, "
            "and lift is that precision over the average rate."
        ),
        cutoff_table(evaluation),
        *(Image(chart_svg(plot, evaluation), name) for plot, name in charts.items()),
        remark(
            "The higher the first two curves rise above the diagonal, the better the tree ranks. In the "
            "third, dots near the diagonal mean that its probabilities come true."
        ),
    ]
    return Section("Where to cut off", blocks, anchor="ranking")


def segments_section(
    model: Model, labels: Labels, held_out: Dataset | None, rows: str, grown_on: Dataset | None
) -> Section | None:
    """`rows` describes `held_out`. A tree that was grown on every row is shown on those."""
    tree, are_new, data = model.tree, held_out is not None, grown_on if held_out is None else held_out
    if data is None or tree.n_leaves == 1:
        return None
    data = data.with_weight().with_classes(tree.target)
    actual = data.y % (len(tree.classes) + 1) if tree.classes else data.y  # an unknown class comes last
    placed = Placed.of(tree, features_for(tree, data.X))
    found = SegmentTable.of(model, placed, actual, data.weights, data.groups)
    told = (
        f"Each leaf on {rows}, beside its training figures."
        if are_new
        else "No row was held out from this tree, so each leaf is shown on the rows that it was grown on. "
        "Expect new rows to differ less from leaf to leaf."
    )
    terms = "Lift compares a leaf with all the rows." + are_new * (
        " The population stability index says how far the leaves' shares have shifted since training: "
        "under 0.1 is stable."
    )
    lead = remark(f"{told} {found.subject(labels, are_new)} {terms}")
    table = found.table(labels, for_page=True, beside_training=are_new)
    notes = [remark(FALLBACK_NOTE)] * (FALLBACK_NOTE in tree_notes(tree))
    return Section(
        "Segments", [lead, table, *notes, Paragraph(" ".join(found.conclusions(are_new)))], anchor="segments"
    )
