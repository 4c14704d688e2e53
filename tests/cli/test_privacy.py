"""Files get sent to other people, so they hold no value of a column that the tree does not test."""

import base64
import json
import re
from pathlib import Path

import pytest

import treewise as tw

HEADER = ["name", "account", "diagnosis", "salary", "contact", "balance", "visited", "hours", "age", "y"]
# Every private cell holds one of these.
SECRETS = re.compile(r"zq|7391\d\d|8264\d\d|1987-\d|4[.,]6173", re.IGNORECASE)


def private_rows(start):
    for row in range(start, start + 160):
        age = 20 + row * 7 % 50
        yield [
            f"Zqperson {row}",  # left out as identifiers
            f"ZQ-{row * 37}",
            "ZQFLU " if row % 50 == 3 else ["zqflu", "zqgout"][row % 2],  # dropped, with a stray spelling
            "zqunknown" if row % 160 == 9 else 739100 + row % 90,  # dropped, with a stray cell
            f"zq{row % 9 + start}@example.org",  # offered but not tested, as are the next two
            "zqclosed" if row % 160 == 4 else "" if row % 13 == 0 else 826400 + row % 3,
            f"1987-03-1{row % 3}",
            4.6173 if row % 7 else 2,  # the weights
            age,
            "yes" if age > 44 else "no",
        ]


def secrets_in(folder):
    found = {}
    for path in Path(folder).glob("[!.]*"):
        text = path.read_text("utf-8")
        embedded = re.findall(r"base64,([\w+/=]+)", text)
        text = re.sub(r"(base64,|sha256-)[\w+/=]+", "", text)
        text += "".join(base64.b64decode(part).decode("latin-1") for part in embedded if part.startswith("P"))
        text = re.sub(r' (d|transform|points|id|clip-path|xlink:href)="[^"]*"', "", text)  # drawing, not text
        found[path.name] = [text[max(hit.start() - 40, 0) : hit.end() + 10] for hit in SECRETS.finditer(text)]
    assert {"model.json", "tree.svg", "report.html"} <= found.keys()
    return {name: hits for name, hits in found.items() if hits}


@pytest.mark.parametrize("options", ["", "--algorithm c45 --missing median --test new.csv"])
def test_the_command_writes_no_private_value(cli, table, options):
    table("old.csv", HEADER, private_rows(0))
    table("new.csv", HEADER, private_rows(160))
    roles = "--target y --drop diagnosis --drop salary --weight hours --max-depth 1"
    result = cli("train", "old.csv", *roles.split(), *options.split(), "--json")
    assert result.json["root"] == "age" and {"contact", "balance", "visited"} <= set(result.json["features"])
    assert SECRETS.search(json.dumps(result.json["notes"]))  # the user alone is told of stray cells
    cli("prune", "treewise-out/model.json", "--leaves", 1, "--out", "treewise-out/small.json")
    for format in ("sql", "python", "rules", "dot", "dict"):
        cli("export", "treewise-out/model.json", "--format", format, "--out", f"treewise-out/{format}.txt")
    assert not secrets_in("treewise-out")


@pytest.mark.filterwarnings("ignore::treewise.files.ReadingNote")
def test_python_writes_no_private_value(table, tmp_path):
    rows = tw.read_table(table("old.csv", HEADER, private_rows(0)))
    result = tw.train(rows, "y", drop=["diagnosis", "salary"], max_depth=1, cv=3, out=tmp_path / "out")
    result.model.save(tmp_path / "out/saved.json")
    assert not secrets_in(tmp_path / "out")
