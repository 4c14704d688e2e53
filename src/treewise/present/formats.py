"""Write a tree in a format chosen by name."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from treewise.errors import TreewiseError, suggestion
from treewise.keywords import option
from treewise.present.learner_notes import learner_notes
from treewise.tree.model import model_of, tree_of

FORMATS = ("text", "rules", "rules-csv", "dict", "dot", "mermaid", "sql", "python", "onnx")


def _writer(format: str) -> Callable[..., str | bytes]:
    """Writers load on first use, and those that need a heavy library only when they are asked for."""
    if format == "sql":
        from treewise.export.sql import to_sql

        return to_sql
    if format == "onnx":
        from treewise.export.onnx import to_onnx

        return to_onnx
    from treewise.export import mermaid, nested_dict, python, rules, text
    from treewise.present.diagram import dot

    writers: dict[str, Callable[..., str]] = {
        "text": text.to_text,
        "rules": rules.to_rules,
        "rules-csv": rules.to_rules_csv,
        "dict": nested_dict.to_dict,
        "dot": dot.to_dot,
        "mermaid": mermaid.to_mermaid,
        "python": python.to_python,
    }
    return writers[format]


def export(tree: Any, format: str, **options: Any) -> str | bytes:
    """The tree, model or fitted estimator in one of FORMATS: bytes for "onnx", otherwise text.

    Options: `max_depth` and `max_listed` for "text" and "mermaid"; `node_ids` for "text" and "dot";
    `dialect`, `table`, `probabilities`, `leaf`, `columns` and `case` for "sql"; `gaps` for "dict".
    """
    if format not in FORMATS:
        raise TreewiseError(
            f"There is no format {format!r}.{suggestion(str(format), FORMATS)} "
            f"Choose from {', '.join(FORMATS)}."
        )
    write = _writer(format)
    accepted = list(signature(write).parameters)[1:]
    for name in options:
        if name not in accepted:
            choices = f"Its options are {', '.join(map(option, accepted))}." if accepted else "It takes none."
            raise TreewiseError(f"The {format} format has no option {option(name)!r}. {choices}")
    written = write(tree_of(tree), **options)
    if format == "text" and model_of(tree).why_one_leaf:
        return f"{written!s}\n{learner_notes(model_of(tree))[0]}\n"
    return written
