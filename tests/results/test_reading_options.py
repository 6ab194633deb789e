"""The reading options are the same in every function and command."""

import inspect

import polars as pl
import pytest

import raterwise as rw
from raterwise.cli import make_app
from raterwise.results.reading import ReadKeywords

FUNCTIONS = [rw.aggregate, rw.agreement, rw.compare, rw.replay, rw.Ratings.read]
NAMES = set(ReadKeywords.__annotations__)
CROWD = rw.simulate.crowd(30, 5, per_item=3, exponent=None, seed=0)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_lists_them_and_catches_a_misspelling(function):
    assert inspect.signature(function).parameters.keys() >= NAMES
    assert all(name in function.__doc__ for name in NAMES)
    with pytest.raises(TypeError, match=r"'raters'.*did you mean 'rater'"):
        function(CROWD.ratings, raters="rater")


@pytest.mark.parametrize("name", ["aggregate", "agreement", "compare", "replay"])
def test_each_command_has_them_with_help(name):
    command = make_app().commands[name]
    assert {option.name for option in command.params if option.help} >= NAMES


def test_columns_about_items_and_raters_stay_with_the_result():
    rows = CROWD.ratings.with_columns(text="about " + pl.col("item"), team=pl.col("rater") < "r2")
    more = CROWD.truth.select("item", system=pl.int_range(pl.len()) % 2)
    for result in rw.aggregate(rows, items=more), rw.aggregate(rw.Ratings.read(rows, items=more)):
        about = result.about_items.sort("item")
        assert about.select("item", "system").equals(more)
        assert (about["text"] == "about " + about["item"]).all()
        assert result.about_raters.columns == ["rater", "team"]
        assert result.summary["columns"]["text"] == "about the item"
    assert rw.aggregate(CROWD.ratings).about_items is None


def test_the_command_passes_them_on(tmp_path, succeeds):
    (tmp_path / "wide.csv").write_text("a,x,x,9\nb,y,y,9\nc,y,y,9\nd,x,x,9\n")
    (tmp_path / "one.csv").write_text("item,label\na,y\n")
    (tmp_path / "two.csv").write_text("item,label\nb,x\n")
    wide, one, two, out = (str(tmp_path / n) for n in ("wide.csv", "one.csv", "two.csv", "out"))
    how = ["--layout=items-by-raters", "--no-header", "--item=1", "--columns=2", "--columns=3"]
    succeeds("aggregate", wide, *how, "--gold", one, "--gold", two, "-o", out)
    items = pl.read_csv(tmp_path / "out" / "items.csv")
    assert items["label"].to_list() == ["y", "x", "y", "x"]
    assert items["ratings"].to_list() == [2] * 4
