import numpy as np
import polars as pl
import pytest
from scipy import stats

import raterwise as rw

HUMANS = ["ana", "bo", "cy", "di"]


def team(seed=0, size=200, classes=5):
    """Answers by rater. Humans skip some items, which is -1."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=size)

    def rater(right):
        return np.where(rng.random(size) < right, truth, rng.integers(classes, size=size))

    said = {name: np.where(rng.random(size) < 0.3, -1, rater(0.7)) for name in HUMANS}
    return said | {"good": rater(0.95), "fair": rater(0.7), "poor": rater(0.2)}, truth


def long(said):
    rows = [
        (item, name, int(x)) for name, own in said.items() for item, x in enumerate(own) if x >= 0
    ]
    return pl.DataFrame(rows, ["item", "rater", "label"], orient="row")


def slow_alt_test(said, judge, loss, epsilon):
    chances, advantages = [], []
    for human in HUMANS:
        leads = []
        for item in np.flatnonzero(said[human] >= 0):
            rest = [said[other][item] for other in HUMANS if other != human]
            if len(rest := np.array([x for x in rest if x >= 0])):
                leads.append(np.sign(loss(said[human][item], rest) - loss(said[judge][item], rest)))
        chances.append(stats.ttest_1samp(-np.array(leads), epsilon, alternative="less").pvalue)
        advantages.append(np.mean(np.array(leads) >= 0))
    beaten = stats.false_discovery_control(chances, method="by") <= 0.05
    return beaten.mean(), np.mean(advantages)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["categorical", "ordinal", "numeric"])
def test_the_alternative_annotator_test_is_that_of_a_plain_loop(kind, seed):
    def loss(answer, rest):
        return ((answer != rest) if kind == "categorical" else (answer - rest) ** 2).sum()

    said, _ = team(seed)
    table = rw.audit(long(said), humans=HUMANS, epsilon=0.15, kind=kind).table
    assert table["rater"].to_list() == ["good", "fair", "poor"]
    for judge, *found in table.select("rater", "winning_rate", "advantage").rows():
        assert found == pytest.approx(slow_alt_test(said, judge, loss, 0.15))
    assert table["passes"][0] and not table["passes"][2]
    assert table["error"].has_nulls() == (kind == "categorical")
    assert table["accuracy"].has_nulls() == (kind == "numeric")


def test_measures_against_gold_match_counts_by_hand():
    said, truth = team(classes=2)
    row = rw.audit(long({"fair": said["fair"]}), gold=dict(enumerate(truth)), level=0.95).table
    row, said = row.row(0, named=True), said["fair"]
    for name, among in (
        ("accuracy", truth >= 0),
        ("sensitivity", truth > 0),
        ("specificity", truth < 1),
    ):
        test = stats.binomtest((said == truth)[among].sum(), among.sum())
        expected = test.statistic, *test.proportion_ci(0.95, "wilson")
        assert (row[name], row[f"{name}_low"], row[f"{name}_high"]) == pytest.approx(expected)
    chance = said.mean() * truth.mean() + (1 - said.mean()) * (1 - truth.mean())
    assert row["kappa"] == pytest.approx((row["accuracy"] - chance) / (1 - chance))
    assert row["kappa_low"] < row["kappa"] < row["kappa_high"]
    assert row["passes"] is None and row["winning_rate"] is None


def test_the_truth_is_the_gold_or_else_the_humans_majority_without_ties():
    said = {"ana": [0, 0, 1, 1], "bo": [0, 1, 1, 1], "cy": [1, -1, 1, 1], "judge": [0, 0, 1, 1]}
    table = rw.audit(long(said), humans=HUMANS[:3], gold={3: 0}).table
    assert table.select("items", "accuracy", "passes").row(0) == (3, pytest.approx(2 / 3), None)


def battles():
    rows = []
    for prompt in range(60):
        winner = "new" if prompt % 3 else "old"
        rows += [(prompt, human, "old", "new", winner) for human in HUMANS]
        for sides in ("old", "new"), ("new", "old"):
            rows.append((prompt, "steady", *sides, winner))
            rows.append((prompt, "leftist", *sides, "left" if prompt < 45 else winner))
    return pl.DataFrame(rows, ["prompt", "rater", "left", "right", "label"], orient="row")


def test_battles_are_audited_by_prompt_and_with_the_sides_swapped():
    table = rw.audit(battles(), humans=HUMANS).table
    assert table.select("rater", "items", "accuracy", "consistency", "passes").rows() == [
        ("steady", 60, 1, 1, True),
        ("leftist", 60, 0.625, 0.25, False),
    ]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"humans": ["ana", "bob"]}, "'bob'"),
        ({"humans": None}, "--humans"),
        ({"humans": [*HUMANS, "good", "fair", "poor"]}, "no judge"),
        ({"of": 7}, "no class 7"),
        ({"epsilon": 10}, "epsilon"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(rw.InputError, match=named):
        rw.audit(long(team()[0]), **{"humans": HUMANS} | options)


def test_the_command_writes_the_table_and_a_page(tmp_path, monkeypatch, succeeds, capsys):
    monkeypatch.chdir(tmp_path)
    battles().with_columns(pl.col("rater").replace("steady", "<i>x")).write_csv("battles.csv")
    line = "audit battles.csv --humans ana,bo --humans cy,di -o out --report --methods-text"
    succeeds(*line.split())
    assert pl.read_csv("out/audit.csv")["passes"].to_list() == [True, False]
    assert "Calderon" in capsys.readouterr().out
    page = (tmp_path / "out/audit.html").read_text("utf-8")
    assert "<svg" in page and "<i>x" not in page


@pytest.mark.parametrize("measure", ["accuracy", "sensitivity", "kappa", "error"])
def test_copies_of_an_item_under_one_prompt_add_no_certainty(measure):
    said, truth = team(size=100)

    def width(copies, **options):
        ratings = long({"fair": said["fair"].repeat(copies)})
        ratings = ratings.with_columns(question_id=pl.col("item") // copies)
        gold = dict(enumerate(truth.repeat(copies).tolist()))
        row = rw.audit(ratings, gold=gold, kind="ordinal", of=[3, 4], **options).table
        return row[f"{measure}_high"][0] - row[f"{measure}_low"][0]

    assert width(9) == pytest.approx(width(1), rel=0.05)
    assert width(9, cluster=False) == pytest.approx(width(1) / 3, rel=0.1)
