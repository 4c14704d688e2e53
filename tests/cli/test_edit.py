"""`treewise edit`, and the options that steer `train`."""

import pytest

import treewise as tw

pytestmark = pytest.mark.usefixtures("no_charts")
SIZES = ["small", "mid, or so", "large"]


@pytest.fixture
def shop(cli, table):
    rows = [
        [n % 10, SIZES[n % 3], ["<5", "5-9", "10+"][n // 7 % 3], 1 + n % 4, "yes" if n % 10 > 6 else "no"]
        for n in range(200)
    ]
    path = table("shop.csv", ["age", "size", "visits", "w", "buys"], rows)
    order = 'size=small,"mid, or so",large'
    cli("train", path, "--target", "buys", "--algorithm", "cart", "--weight", "w", "--ordered", order)
    return "treewise-out/model.json", path


def test_the_training_file_is_divided_as_train_divided_it(cli, model, penguins):
    shown = cli("edit", model, penguins, "--node", 0, "--split", "sex", "--at", "male", "--out", "a.json").out
    before, after = tw.load(model).tree_, tw.load("a.json").tree_
    assert after.totals[0].tolist() == before.totals[0].tolist() and after.n_leaves == 2
    assert "that the tree was grown on" in shown and "held out from training" in shown
    assert "[1] Sex = MALE" in shown and "set by hand" in shown and "Before" in shown
    cli("edit", "a.json", penguins, "--node", 0, "--regrow", "--out", "b.json")
    assert tw.load("b.json").tree_.n_leaves > 2
    assert "flatter" in cli("edit", "b.json", penguins, "--refit", "--out", "c.json").out
    assert tw.load("c.json").tree_.rows[0] > before.rows[0]
    assert "[0] Species → " in cli("edit", "c.json", penguins, "--node", 0, "--collapse").out


@pytest.mark.parametrize("options", ["", "--time week", "--time week --drop week", "--group shop"])
def test_groups_and_time_are_divided_as_train_divided_them(cli, table, options):
    rows = [[n // 3, n // 5, n * 7 % 61, n * 13 % 17, "ab"[n * 13 % 17 > 8]] for n in range(600)]
    path = table("orders.csv", ["customer_id", "week", "shop", "x", "y"], rows)
    scores = next(
        line
        for line in cli("train", path, "--target", "y", *options.split()).out.splitlines()
        if "Scores" in line
    )
    assert (
        "groups by" in scores
        and scores in cli("edit", "treewise-out/model.json", path, "--node", 0, "--collapse").out
    )


def test_untested_columns_are_learned_again_with_their_order(cli, shop):
    listed = cli("edit", *shop, "--node", 0, "--list")
    assert all(name in listed.out for name in ("age", "size", "visits", "that the tree was grown on"))
    assert "The order of 'size' is not saved" in listed.err and "visits" not in listed.err
    assert "visits is up to 5-9" in cli("edit", *shop, "--node", 1, "--split", "visits", "--at", "5-9").out
    order = ("--ordered", 'size=small,"mid, or so",large')
    shown = cli("edit", *shop, "--node", 1, "--split", "size", "--at", "mid, or so", *order).out
    assert 'size is up to "mid, or so"' in shown


def test_a_first_split_and_node_numbers(cli, shop):
    cli("train", shop[1], "--target", "buys", "--first-split", "Visits")
    assert "[1] visits" in cli("show", shop[0], "--node-ids").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--node", 0], "Give one of"),
        (["--collapse"], "--node-ids"),
        (["--refit", "--node", 0], "Leave out --node"),
        (["--node", 0, "--regrow", "--at", 3], "--at needs --split"),
        (["--node", 0, "--split", "agee"], "--split names 'agee'"),
        (["--node", 0, "--split", "age", "--at", "x"], "--at must be one number"),
    ],
)
def test_mistakes(refused, shop, arguments, message):
    assert message in refused("edit", *shop, *arguments)


def test_a_tree_of_rates_takes_its_exposure_from_every_later_file(cli, refused, table):
    rows = [[n % 60, 1 + n % 7, (1 + n % 7) * (n % 60 < 20) + n % 2] for n in range(300)]
    path, model = table("claims.csv", ["age", "years", "claims"], rows), "treewise-out/model.json"
    scores = cli(
        "train", path, "--target", "claims", "--exposure", "years", "--monotone", "age=down", "--json"
    )
    assert scores.json["features"] == ["age"] and scores.json["evaluation"]["d2"] > 0.5
    rate = sum(row[2] for row in rows) / sum(row[1] for row in rows)
    assert cli("evaluate", model, path, "--json").json["loss_name"] == "Poisson deviance"
    assert "Poisson deviance" in cli("edit", model, path, "--node", 0, "--collapse", "--out", "a.json").out
    cli("edit", "a.json", path, "--refit", "--out", "b.json")
    ages = table("ages.csv", ["age"], [[30]])
    assert float(cli("predict", "b.json", ages).rows[0]["prediction"]) == pytest.approx(rate)
    assert cli("segments", "b.json", path, "--json").json["segments"][0]["observed"] == pytest.approx(rate)
    assert "'years'" in refused("evaluate", model, table("bare.csv", ["age", "claims"], [[30, 1]]))
    assert "--exposure" in refused("compare", path, "--target", "claims", "--exposure", "years")
    assert "COL=up" in refused("train", path, "--target", "claims", "--monotone", "age")
