"""Write a tree in a format chosen by name."""

from importlib import import_module
from inspect import signature
from typing import Any

from treewise.errors import TreewiseError, suggestion
from treewise.keywords import option
from treewise.tree.model import tree_of

# Each writer loads on first use, since some need a heavy library.
_WRITERS = {
    "text": ("export.text", "to_text"),
    "rules": ("export.rules", "to_rules"),
    "rules-csv": ("export.rules", "to_rules_csv"),
    "dict": ("export.nested_dict", "to_dict"),
    "dot": ("present.diagram.dot", "to_dot"),
    "mermaid": ("export.mermaid", "to_mermaid"),
    "sql": ("export.sql", "to_sql"),
    "python": ("export.python", "to_python"),
    "onnx": ("export.onnx", "to_onnx"),
}
FORMATS = tuple(_WRITERS)


def export(tree: Any, format: str, **options: Any) -> str | bytes:
    """The tree, model or fitted estimator in one of FORMATS: bytes for "onnx", otherwise text.

    Options: `max_depth` and `max_listed` for "text" and "mermaid"; `dialect`, `table`,
    `probabilities`, `leaf`, `columns` and `case` for "sql"; `gaps` for "dict".
    """
    if format not in FORMATS:
        raise TreewiseError(
            f"There is no format {format!r}.{suggestion(str(format), FORMATS)} "
            f"Choose from {', '.join(FORMATS)}."
        )
    module, function = _WRITERS[format]
    write = getattr(import_module(f"treewise.{module}"), function)
    accepted = list(signature(write).parameters)[1:]
    for name in options:
        if name not in accepted:
            choices = f"Its options are {', '.join(map(option, accepted))}." if accepted else "It takes none."
            raise TreewiseError(f"The {format} format has no option {option(name)!r}. {choices}")
    written: str | bytes = write(tree_of(tree), **options)
    return written
