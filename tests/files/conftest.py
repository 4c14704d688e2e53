import io

import pytest

from treewise.files import ReadOptions, read


@pytest.fixture
def parse():
    """Read text or bytes as a file. Keywords are those of `read` and of `ReadOptions`."""

    def parse(content, **keywords):
        context = {
            key: keywords.pop(key)
            for key in ("target", "categorical", "schema", "model_target")
            if key in keywords
        }
        data = content.encode() if isinstance(content, str) else content
        return read(io.BytesIO(data), ReadOptions(**keywords), **context)

    return parse


@pytest.fixture
def column(parse):
    """Read `cells` as the column x of a small file: its values, and the notes as one text."""

    def column(cells, delimiter=",", **keywords):
        lines = [f'"{cell}"{delimiter}{"ab"[row % 2]}' for row, cell in enumerate(cells)]
        reading = parse("\n".join([f"x{delimiter}y", *lines]), **keywords)
        return reading.frame["x"].to_list(), " ".join(reading.notes)

    return column
