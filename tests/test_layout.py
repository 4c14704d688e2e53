"""Imports run one way, as docs/architecture.md lays the parts out."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import treewise

# A part imports only from itself and from the lines below it.
LINES = [
    "__init__ __main__",
    "api",
    "cli estimators scoring",
    "cluster",
    "workflow",
    "present",
    "learn",
    "engine",
    "export assess",
    "files",
    "tree",
    "table",
    "limits output jit threads",
    "errors arrays words keywords compiler",
]
DEPTH = {part: depth for depth, line in enumerate(LINES) for part in line.split()}
PACKAGE = Path(treewise.__file__).parent
MODULES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imported_parts(path):
    for node in ast.walk(MODULES[path]):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                if name.startswith("treewise.") and name != "treewise.__version__":
                    yield name.split(".")[1]


def test_imports_run_one_way():
    upward = []
    for path in MODULES:
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        others = set(imported_parts(path)) - {part}
        upward += [(str(path), other) for other in others if DEPTH[other] <= DEPTH[part]]
    assert not upward


def test_no_import_is_made_by_string():
    """Such an import would pass the test above unseen. The package's own lazy names are the exception."""
    by_string = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path, module in MODULES.items()
        for node in ast.walk(module)
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__"))
        if not (
            isinstance(name := node.args[0], ast.Constant) and not name.value.startswith(("treewise", "."))
        )
        if path != PACKAGE / "__init__.py"
    ]
    assert not by_string


def type_names(module):
    """Classes, and aliases such as `Fold = tuple[Ints, Ints]`."""
    for node in module.body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)


def test_no_type_name_is_defined_twice():
    homes = defaultdict(list)
    for path, module in MODULES.items():
        for name in type_names(module):
            if re.fullmatch(r"[A-Z]\w*[a-z]\w*", name):
                homes[name].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
