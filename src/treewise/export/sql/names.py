"""The names in a query: what the database calls the model's columns, and the columns that the query adds."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import count

import sqlglot

from treewise.errors import TreewiseError, suggestion
from treewise.export.sql.dialects import BY_ENGINE
from treewise.keywords import option
from treewise.tree.nodes import Tree

# On bytes these change only A to Z, as a database does to a name without quotes.
_CASES: dict[str | None, Callable[[bytes], bytes]] = {None: bytes, "lower": bytes.lower, "upper": bytes.upper}


class Names:
    def __init__(self, tree: Tree, dialect: str, columns: Mapping[str, str], case: str | None) -> None:
        known = tree.schema.inputs.names
        if case not in _CASES:
            raise TreewiseError(f"{option('case')} must be 'lower' or 'upper', not {case!r}.")
        if not isinstance(columns, Mapping) or not all(isinstance(new, str) for new in columns.values()):
            raise TreewiseError(f"{option('columns')} must map the model's column names to the database's.")
        if unknown := [name for name in columns if name not in known]:
            raise TreewiseError(
                f"The model has no column {unknown[0]!r}.{suggestion(str(unknown[0]), known)}"
            )
        self._engine, self._dialect, self._case = dialect, BY_ENGINE[dialect], _CASES[case]
        # SQLite takes an unknown "name" for a string and gives a wrong answer; an unknown `name` is an error.
        self._generator = sqlglot.Dialect.get_or_raise(
            "mysql" if dialect == "sqlite" else dialect
        ).generator()
        self._stored = {name: columns.get(name, self._in_case(name)) for name in known}
        self._sharing = defaultdict(list)
        for name, stored in self._stored.items():
            self._sharing[self._as_compared(stored)].append(name)
        tested = [known[feature] for feature in tree.used_inputs]
        self._check(tested)
        self.quoted = {name: self._quote(self._stored[name]) for name in tested}

    def table(self, name: str) -> str:
        return ".".join(map(self._quote, self._in_case(name).split(".")))

    def added(self, wanted: Iterable[str]) -> list[str]:
        """Quoted names for new columns. One that is taken gains a number: `prediction_2`."""
        taken, names = {name.lower() for name in self._sharing}, []
        for name in map(self._in_case, wanted):
            name = re.sub(r"\W", "_", name) if self._engine == "bigquery" else name
            for number in count(1):
                suffix = f"_{number}" * (number > 1)
                numbered = _cut(name, self._dialect.longest_name - len(suffix)) + suffix
                if numbered.lower() not in taken:
                    break
            taken.add(numbered.lower())
            names.append(self._quote(numbered))
        return names

    def _check(self, tested: list[str]) -> None:
        refused = re.compile(f"^$|{self._dialect.unquotable}|{self._dialect.not_in_columns}")
        if names := [name for name in tested if refused.search(self._stored[name])]:
            shown = ", ".join(repr(self._stored[name]) for name in names)
            raise TreewiseError(f"{shown} cannot be a name in {self._engine}. {_remedy(names[0])}")
        for name in tested:
            if others := set(self._sharing[self._as_compared(self._stored[name])]) - {name}:
                mine, theirs = self._stored[name], self._stored[min(others)]
                reason = "whose name differs only in case" if mine != theirs else "which has the same name"
                if mine.lower() != theirs.lower():
                    reason = f"as it keeps only the first {self._dialect.longest_name} bytes of a name"
                raise TreewiseError(
                    f"{self._engine} cannot tell {name!r} from {min(others)!r}, {reason}. {_remedy(name)}"
                )

    def _in_case(self, name: str) -> str:
        return self._case(name.encode()).decode()

    def _as_compared(self, name: str) -> str:
        name = _cut(name, self._dialect.longest_name) if self._dialect.cuts_names else name
        return name.lower() if self._dialect.folds_case else name

    def _quote(self, name: str) -> str:
        if not name or re.search(self._dialect.unquotable, name):
            raise TreewiseError(f"{name!r} cannot be a name in {self._engine}.")
        return self._generator.sql(sqlglot.exp.to_identifier(name, quoted=True))


def _cut(name: str, n_bytes: int) -> str:
    return name.encode()[:n_bytes].decode(errors="ignore")


def _remedy(name: str) -> str:
    return f"Say what your table calls it, with {option('columns', {name: 'its_name'})}."
