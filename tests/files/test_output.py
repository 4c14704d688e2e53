import errno

import pytest

from treewise import TreewiseError
from treewise.output import atomic_path, check_outputs, write_atomic, write_output


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), TreewiseError)],
)
def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, fault, raised):
    path = tmp_path / "model.json"
    write_atomic(path, "earlier")
    with pytest.raises(raised), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise fault
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomic(link, "é")
    assert link.is_symlink() and real.read_bytes() == "é".encode() and real.stat().st_mode & 0o777 == 0o600


def test_only_our_own_unchanged_files_may_be_replaced(tmp_path):
    ours, theirs = tmp_path / "new" / "tree.svg", tmp_path / "new" / "report.html"
    for text in ("first", "second"):
        check_outputs([ours, theirs])
        write_output(ours, text)
    for path in (theirs, ours):
        path.write_text("the user's work")
        with pytest.raises(TreewiseError, match="did not write"):
            check_outputs([path])


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    data, link = tmp_path / "predictions.csv", tmp_path / "link.csv"
    write_output(data, "a\n1\n")
    link.symlink_to(data)
    for path in (data, link):
        with pytest.raises(TreewiseError, match="is an input"):
            check_outputs([path], ["-", None, data])


def test_places_that_cannot_hold_a_file(tmp_path):
    (tmp_path / "file").touch()
    for path, message in ((tmp_path, "is a folder"), (tmp_path / "file" / "a.csv", "not a folder")):
        with pytest.raises(TreewiseError, match=message):
            check_outputs([path])
