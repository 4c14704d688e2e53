import json

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeRegressor

import treewise as tw


def test_regression_matches_cross_val_score():
    random = np.random.default_rng(0)
    X = random.normal(size=(90, 3))
    y = 3 * X[:, 1] + random.normal(size=90)
    result = tw.compare(X, y, cv=KFold(3), max_depth=2)
    expected = cross_val_score(DecisionTreeRegressor(max_depth=2, random_state=0), X, y, cv=KFold(3))
    for name in ("cart", "scikit-learn"):
        assert [trial.score for trial in result[name].trials] == pytest.approx(expected)
        assert result[name].spread == pytest.approx(expected.std(ddof=1))
        assert result[name].roots == {"x1": 3}


@pytest.mark.parametrize("form", ["polars", "pandas", "arrow", "rows"])
def test_text_and_gaps_are_encoded_for_sklearn(examples, form):
    table = tw.read_table(examples / "penguins.csv")[3::8]
    X, y = table.select("Island", "Sex", "Flipper Length (mm)"), table["Species"]
    X, y = {
        "polars": (X, y),
        "pandas": (X.to_pandas().set_axis(range(99, 99 + len(y))), y.to_pandas()),
        "arrow": (X.to_arrow(), y.to_arrow()),
        "rows": (X.rows(), y.to_list()),
    }[form]
    result = tw.compare(X, y, cv=3)
    assert list(result.standings) == ["id3", "c45", "cart", "auto", "scikit-learn"]
    assert all(standing.score > result.baseline + 0.2 for standing in result.standings.values())
    assert "Stability" in str(result) and "<table>" in result._repr_html_()
    json.dumps(result.to_dict(), allow_nan=False)


def test_an_unknown_parameter_is_refused():
    with pytest.raises(tw.TreewiseError, match="max_depth"):
        tw.compare([[0], [1]], [0, 1], max_dept=2)
