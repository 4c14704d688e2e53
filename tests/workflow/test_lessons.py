"""Run the code in the teaching pages. Where a `print` has a comment that is a value, it must print that."""

import re
import shlex
import shutil

import pytest
from matplotlib import pyplot

from treewise.cli.app import run

CODE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PROMISE = re.compile(r"^print\((.*)\)  # (\S+)$", re.MULTILINE)


@pytest.mark.parametrize(
    "page", ["tutorial.md", "quickstart-zh.md", "steps.md", "python.md", "rates.md", "../README.md"]
)
def test_the_code_runs_and_prints_what_it_says(page, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    blocks = CODE.findall((examples.parent / "docs" / page).read_text("utf-8"))
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(
                PROMISE.sub(lambda found: f"assert str({found[1]}) == {found[2]!r}, {found[1]}", code), names
            )
        else:
            for line in (line for line in code.splitlines() if line.startswith("treewise ")):
                assert run(shlex.split(line)[1:]) == 0, line
    pyplot.close("all")
