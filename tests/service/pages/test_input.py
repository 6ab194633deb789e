"""No input rates an item that the rater has not seen, or saves a value that they did not mean."""

import pytest
from playwright.sync_api import expect

from tests.service.pages.steps import ANIMALS, labels, press, rating, ready, settled, tab_to

pytestmark = pytest.mark.slow


def test_a_rater_works_to_the_end_by_key_and_by_click(start, page):
    s = start(budget=3, instructions="Is it?", content={item: f"text {item}" for item in "abcd"})
    first = rating(page, s)
    expect(page.get_by_role("heading", name="Is it?")).to_be_visible()
    page.reload()
    assert ready(page, 0) == first
    page.keyboard.press("2")
    second = ready(page, 1)
    press(page, "yes")
    skipped = ready(page, 2)
    page.keyboard.press("s")
    expect(page.locator("#item")).not_to_have_text(skipped)
    third = ready(page, 2)
    page.keyboard.press("1")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    answers = [(first, "no"), (second, "yes"), (third, "yes")]
    assert s.campaign.ratings().rows() == [(text[-1], "ana", label) for text, label in answers]


@pytest.mark.parametrize(
    ("scale", "typed"),
    [
        ((1, 5), {"3.5\n": 3.5, "4": 4, "2\n": 2}),
        ((0, 10), {"10": 10, "1\n": 1}),
        ((0, 100), {"7,5\n": 7.5, "7.5\n": 7.5}),
        ((-2, 2), {"-2": -2, "1": 1}),
    ],
)
def test_a_typed_number_is_saved_whole(start, page, scale, typed):
    s = start(scale=scale)
    rating(page, s)
    for done, keys in enumerate(typed, 1):
        page.keyboard.type(keys, delay=150)
        ready(page, done)
    assert settled(page, s) == list(typed.values())


@pytest.mark.parametrize(
    ("scale", "typed"), [((1, 5), ["35", "3x", ""]), ((0, 5000), ["1,000", "7,5,1", "1e2", ""])]
)
def test_what_is_no_clear_number_on_the_scale_is_refused(start, page, scale, typed):
    s = start(scale=scale)
    rating(page, s)
    for keys in typed:
        page.keyboard.type(f"{keys}\n")
        expect(page.locator("#problem")).to_be_visible()
        page.keyboard.press("Escape")
    assert settled(page, s) == []


def test_a_digit_that_starts_a_longer_step_waits_however_slow_the_typist(start, page):
    s = start(scale=(0, 10))
    rating(page, s)
    page.keyboard.type("10", delay=1100)
    ready(page, 1)
    assert labels(s) == [10]


@pytest.mark.parametrize(("items", "rest"), [("ab", ".5\n"), ("ab", ",5\n"), ("a", ".5\n")])
def test_a_decimal_mark_after_a_pause_goes_on_with_the_same_number(start, page, items, rest):
    s = start(list(items), ["ana"], scale=(0, 5))
    rating(page, s)
    page.keyboard.type("3")
    expect(page.locator("#rated")).to_have_text("1 rated")
    page.keyboard.type(rest, delay=100)
    assert settled(page, s) == [3.5]


@pytest.mark.parametrize("name", ["yes", "Skip"])
def test_clicks_300_ms_apart_count_once(start, page, name):
    s = start()
    rating(page, s)
    page.evaluate(
        """async (button) => {
          for (let n = 0; n < 3; n++) {
            button.click();
            await new Promise((resolve) => setTimeout(resolve, 300));
          }
        }""",
        page.get_by_role("button", name=name).element_handle(),
    )
    assert len(settled(page, s)) + s.campaign.spend()["skipped"].sum() == 1


def test_a_held_key_counts_once(start, page):
    s = start()
    rating(page, s)
    for _ in range(25):
        page.keyboard.down("1")
        page.wait_for_timeout(40)
    page.keyboard.up("1")
    assert settled(page, s) == ["yes"]


def test_a_word_filters_many_classes_and_enter_takes_the_one_left(start, page):
    s = start(classes=ANIMALS)
    rating(page, s)
    page.keyboard.type("s", delay=100)
    assert (settled(page, s), s.campaign.spend()["skipped"].sum()) == ([], 0)
    page.keyboard.type("\n")
    expect(page.locator("#problem")).to_be_visible()
    page.keyboard.type("eal", delay=100)
    expect(page.locator("#choices button:visible")).to_have_text(["seal"])
    assert settled(page, s) == []
    page.keyboard.press("Enter")
    ready(page, 1)
    expect(page.locator("#choices button:visible")).to_have_count(25)
    assert labels(s) == ["seal"]


def test_a_word_with_an_s_in_it_skips_nothing(start, page):
    s = start(classes=["spam", "ham"])
    rating(page, s)
    page.keyboard.type("Spam\n", delay=100)
    ready(page, 1)
    assert (settled(page, s), s.campaign.spend()["skipped"].sum()) == (["spam"], 0)


def test_s_chooses_the_class_of_that_name(start, page):
    s = start(classes=["S", "M", "L"])
    rating(page, s)
    expect(page.locator("#skip-key")).to_be_hidden()
    page.keyboard.press("s")
    ready(page, 1)
    assert labels(s) == ["S"]


@pytest.mark.parametrize("field", ["#entry", "#slider"])
def test_down_reads_on_and_leaves_the_value(start, page, field):
    s = start(["a"], scale=(0, 100), content={"a": "line\n" * 200})
    rating(page, s)
    page.keyboard.type("40")
    page.locator(field).focus()
    for key in ("ArrowDown", "ArrowDown", "PageDown"):
        page.keyboard.press(key)
    assert page.evaluate("scrollY") > 100
    page.keyboard.press("Enter")
    expect(page.locator("#end")).to_be_visible()
    assert labels(s) == [40]


def test_the_focus_is_kept_after_each_answer(start, page):
    s = start()
    rating(page, s)
    page.keyboard.press("1")
    ready(page, 1)
    expect(page.locator("#item")).to_be_focused()
    tab_to(page, "no2")
    page.keyboard.press("Enter")
    ready(page, 2)
    expect(page.get_by_role("button", name="no")).to_be_focused()
    page.keyboard.press("Space")
    ready(page, 3)
    assert labels(s) == ["yes", "no", "no"]


def test_a_slip_is_mended_also_after_a_reload_and_at_the_end(start, page):
    s = start(["a", "b"], ["ana"], content={"a": "first", "b": "second"})
    slipped = rating(page, s)
    press(page, "yes")
    other = ready(page, 1)
    page.reload()
    press(page, "Change")
    expect(page.locator("#item")).to_have_text(slipped)
    page.keyboard.press("Escape")
    expect(page.locator("#item")).to_have_text(other)
    page.keyboard.press("Control+z")
    expect(page.locator("#mending")).to_contain_text("yes")
    press(page, "no")
    expect(page.locator("#item")).to_have_text(other)
    assert labels(s) == ["no"]
    press(page, "no")
    page.get_by_text("Earlier answers").click()
    page.locator("#earlier").get_by_role("button").click()
    press(page, "yes")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert (labels(s), s.campaign.status().spent) == (["yes", "no"], 2)


def test_change_counts_while_the_next_item_is_still_on_its_way(start, page):
    s = start()
    slipped, held = rating(page, s), []
    page.route("**/api/ask", lambda route: held.append(route), times=1)
    press(page, "yes")
    press(page, "Change")
    held[0].continue_()
    expect(page.locator("#mending")).to_be_visible()
    expect(page.locator("#item")).to_have_text(slipped)
