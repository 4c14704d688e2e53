import copy
import io
import pickle

import polars as pl
import pytest
from sklearn.model_selection import train_test_split

import treewise as tw
from treewise.files.notes import shareable


def test_a_note_can_leave_out_its_cells(parse):
    rows = [f"0{7700 + n},{n}.5 kg,Quux,13/02/{55 + n % 2},{n},a" for n in range(30)]
    rows += ["07777,Zork,QUUX,14/02/55,inf,b"]
    reading = parse("\n".join(["Xyzzy", "account,mass,name,born,n,y", *rows, "Source: Plugh"]))
    said = [*reading.notes, *reading.guesses, *(guess for c in reading.columns for guess in c.guesses)]
    for secret in ("Xyzzy", "Plugh", "0770", "Zork", "kg", "Quux", "QUUX", "/02/"):
        assert secret in " ".join(said)
        assert secret not in " ".join(shareable(note, ["y"]) for note in said)
    [stray] = [note for note in reading.notes if note.kind == "strays"]
    assert stray.column == "mass" and "Zork" in shareable(stray, ["mass"])
    for note in said:
        for twin in (pickle.loads(pickle.dumps(note)), copy.deepcopy(note)):
            assert (twin, twin.column, twin.without_cells) == (note, note.column, note.without_cells)


def test_names_for_a_file_without_a_header(parse):
    for names in ("size, kind", ["size", "kind"]):
        assert parse("1,a\n2,b\n", names=names).frame.to_dicts()[0] == {"size": 1, "kind": "a"}
    with pytest.raises(tw.TreewiseError, match="3 names, but the file has 2 columns"):
        parse("1,a\n2,b\n", names="a,b,c")
    with pytest.raises(tw.TreewiseError, match="name of its own"):
        parse("1,a\n2,b\n", names="a,a")


def test_a_table_remembers_how_it_was_read():
    table = tw.read_table(io.StringIO("a,b,y\n1,2,p\n-999,3,q\n4,5,p\n6,7,q\n"), gaps=[-999])
    assert isinstance(table, pl.DataFrame) and table["a"].to_list() == [1, None, 4, 6]
    for part in (
        table.drop("y"),
        table[["a", "b"]][:2],
        table.filter(pl.col("b") > 2).select("a"),
        train_test_split(table.drop("y"))[0],
        pickle.loads(pickle.dumps(table)),
        copy.deepcopy(table),
    ):
        assert part.treewise_reading["gaps"] == ["-999"]
    model = tw.TreeClassifier("cart").fit(table.select("a"), table["y"])
    assert tw.read_table(io.StringIO("a\n-999\n2\n"), model=model)["a"].to_list() == [None, 2]
