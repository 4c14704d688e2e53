"""What the report says, and how its form reads what is typed."""

import json
import re
from datetime import time, timedelta
from html import unescape

import numpy as np
import polars as pl
import pytest
from drawn_trees import grow

import treewise as tw
from treewise.cli.app import run


def opening(result):
    section = re.search(r'<section id="findings">(.*?)</section>', result.files["report.html"], re.S)[1]
    return [unescape(text) for text in re.findall(r"<p.*?>(.*?)</p>", section)]


def test_it_opens_with_the_score_and_the_segments_that_matter():
    sex, rank = np.repeat(["f", "m"], 200), np.tile([1, 2, 3, 4], 100)
    table = pl.DataFrame({"sex": sex, "rank": rank, "Survived": ((sex == "f") & (rank < 4)).astype(int)})
    told = opening(result := tw.train(table, target="Survived", algorithm="cart", test=table.clone()))
    assert "predicts Survived correctly 100.0% of the time" in told[0] and told[0].endswith("gets 62.5%.")
    assert told[1] == (
        "Where sex = f * and rank is 3 or fewer *: Survived = 1 makes up 100.0%, against 37.5% overall "
        "(150 training rows; 100.0% on 150 held-out rows)."
    )
    assert told[2].startswith("Where sex = m: Survived = 1 makes up 0.0%, against 37.5% overall")
    assert "always Survived = 0" in result.files["report.html"]
    assert not any("baseline" in text for text in told[1:])


def test_it_cautions_against_a_tree_of_noise():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.normal(size=300), "y": random.normal(size=300)})
    told = " ".join(opening(tw.train(table, target="y", algorithm="cart")))
    assert "no better than the baseline" in told
    assert "does much better on the rows that it learned from" in told
    assert "learned from these same rows" in " ".join(opening(tw.train(table, target="y", test_size=0)))


def test_a_rival_that_is_never_tested_shows_no_value():
    number = np.arange(400)
    secret = 7_654_000 + (number + np.tile([0, 60], 200)) * 2
    table = pl.DataFrame({"x": number / 7, "pay": secret, "ward": np.where(number < 180, "ward-p", "ward-q")})
    result = tw.train(
        table.with_columns(y=pl.Series(number < 200)), target="y", algorithm="cart", keep=["pay"]
    )
    page = result.files["report.html"]
    assert '["pay","not in the tree"' in page and '["ward","not in the tree"' in page
    assert not re.search(r"7,?654,?\d{3}|ward-[pq]", page)


def test_a_smoothed_leaf_agrees_with_the_form(open_report):
    X, y = pl.DataFrame({"x": [1, 2, 3, 4]}), [8.0, 0, 0, 0]
    page = open_report(tw.TreeRegressor("cart", shrinkage=4).fit(X, y), X, y)
    page.get_by_label("x", exact=True).fill("1")
    assert page.inner_text(".leaf.lit").split("\n") == ["5", "1 row", "smoothed from 8"]
    assert page.inner_text("#prediction") == "5"
    assert page.locator("[data-leaf='1'] td").all_inner_texts()[2:6] == ["1", "25%", "8", "-"]
    page.get_by_label("x", exact=True).fill("1.2")
    assert page.inner_text("#result li") == "x is 1.2, so it follows “<= 1.5”."


TOWNS = [f"Town {first}{second}" for first in "ABCDEFGHIJ" for second in "abcdefghijklmnopqrstuvwxy"]
TYPED = [
    ([*TOWNS], ["town aa", " TOWN  ab", "Town Ac.", "Ｔｏｗｎ Ad", "Town Zz", "N/A"]),
    (
        [f"${1000 * step:,}.00" for step in range(1, 251)],
        ["$90,000.00", "$1,090,000", "90000", "91 000", "(5)", "9.2e4", "none"],
    ),
    ([f"{step / 4}%" for step in range(250)], ["10%", "0.1", "7 %", "10.25%"]),
    ([f"{step},5" for step in range(250)], ["7,5", "8,5", "1.234,5", "9"]),
    (
        [f"{step // 60}:{step % 60:02}:07" for step in range(1400, 1650)],
        ["25:00:07", "1 day 01:01:07", "24:02"],
    ),
]


@pytest.mark.parametrize(("cells", "typed"), TYPED, ids=["towns", "money", "percent", "comma", "duration"])
def test_the_form_reads_values_as_the_commands_do(open_html, tmp_path, cells, typed):
    training, new, out = tmp_path / "train.csv", tmp_path / "new.csv", tmp_path / "out.csv"
    pl.DataFrame({"x": cells * 3, "y": [*np.arange(250.0)] * 3}).write_csv(
        training, separator=";", float_precision=0
    )
    result = tw.train(training, target="y", task="regression", algorithm="cart", keep=["x"], test_size=0)
    result.save(tmp_path)
    page = open_html(result.files["report.html"])
    for text in typed:
        pl.DataFrame({"x": [text], "other": [1]}).write_csv(new, separator=";")
        assert run(["predict", str(tmp_path / "model.json"), str(new), "--out", str(out)]) == 0
        page.locator("[data-column]").fill(text)
        [shown] = json.loads(page.get_attribute("#result", "data-value"))
        assert shown == tw.read_table(out)[0, -1], text


def test_times_and_durations_are_shown_and_typed_as_such(open_report):
    X = pl.DataFrame(
        {
            "start": [time(9), time(9), time(10), time(10)],
            "wait": [timedelta(days=day) for day in (1, 4, 1, 4)],
        }
    )
    model = grow(X, y := [*"abcc"])
    assert "start is 09:00:00, which is <= 09:30:00" in str(tw.TreeClassifier("id3").fit(X, y).explain(X[:1]))
    assert "&gt; 2 days 12:00:00" in tw.plot(model).svg
    page = open_report(model, X, y)
    for start, wait, label in [
        ("09:30", "60:00", "a"),
        ("09:30", "2 days 12:00:01", "b"),
        ("09:30:01", "", "c"),
    ]:
        page.get_by_label("start").fill(start)
        page.get_by_label("wait").fill(wait)
        assert page.inner_text("#prediction") == label


def test_own_class_names_reach_the_whole_page(open_report):
    X, y = pl.DataFrame({"x": [1, 2]}), [0, 1]
    page = open_report(grow(X, y), X, y, class_names=["lost", "kept"], colours={1: "teal"})
    for place in (".leaf b", ".live .tw-legend span", ".tw-confusion th", "#rule-rows b"):
        assert {"lost", "kept"} <= set(page.locator(place).all_text_contents())
    assert (
        page.eval_on_selector("[data-node='2']", "card => getComputedStyle(card).borderColor")
        == "rgb(0, 128, 128)"
    )
