"""How the training file was written. A model keeps this, because a few new rows seldom show it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from treewise.errors import TreewiseError
from treewise.files.options import DateOrder, DecimalMark, ReadOptions
from treewise.tree.model import Model


@dataclass(frozen=True)
class Style:
    # These two change what a cell means, so they hold for every later file.
    gaps: Sequence[str] | None = None
    keep_spellings: bool = False
    # These only settle what a later file leaves open.
    delimiter: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    # For a later file without a header: all the columns in order, and those that it may leave off.
    columns: Sequence[str] = ()
    target: str | None = None
    unused: Sequence[str] = ()
    # The columns that held-out rows were chosen by.
    group: str | None = None
    time: str | None = None
    # By column: the unit or currency written beside its numbers.
    units: Mapping[str, str] = field(default_factory=dict)
    weight: str | None = None  # the column that held the training rows' weights
    # The format of the model file that the model was first saved in.
    version: int = 2

    @property
    def is_format_1(self) -> bool:
        """Such a model learned from cells read by other rules, so its files are read by those.

        12% is 12, a duration or a pandas Period is a number, and single quotes, a closing full stop
        and an ARFF date pattern mean nothing.
        """
        return self.version == 1

    @staticmethod
    def given(options: ReadOptions, columns: Sequence[str]) -> "Style":
        return Style(options.gaps, options.keep_spellings, None, options.decimal, options.date_order, columns)

    @staticmethod
    def stored(plain: Any, features: Sequence[str]) -> "Style":
        """The style in a model's `reading`. One that was not trained on a file has only its `features`."""
        try:
            style = Style(**(plain or {}))
            style = replace(style, columns=style.columns or features)
            ReadOptions(decimal=style.decimal, date_order=style.date_order)
            "".join(
                [
                    *(style.gaps or ()),
                    *style.columns,
                    *style.unused,
                    style.weight or "",
                    *style.units.values(),
                ]
            )
        except (TypeError, AttributeError, TreewiseError):
            raise TreewiseError("The model's 'reading' has been edited. Train the model again.") from None
        return style

    @staticmethod
    def of(model: Model) -> "Style":
        return Style.stored(model.reading, model.tree.schema.inputs.names)

    def as_plain(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }

    def completed(self, options: ReadOptions) -> ReadOptions:
        gaps = self.gaps if options.gaps is None else options.gaps
        return replace(
            options,
            gaps=None if gaps is None else tuple(gaps),
            keep_spellings=options.keep_spellings or self.keep_spellings,
        )

    def layouts(self) -> list[list[str]]:
        """The columns that a file without a header may have, most complete first."""
        absences: list[set[str | None]] = [set(), {self.target}, {self.target, *self.unused}]
        return [[name for name in self.columns if name not in absent] for absent in absences]


NO_STYLE = Style()
