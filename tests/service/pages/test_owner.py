"""The owner runs a campaign from their page."""

import polars as pl
import pytest
from playwright.sync_api import expect

from raterwise import service
from raterwise.service import background
from tests.service.pages.steps import MARKUP, give, owning, press, rating, ready, tab_to

pytestmark = pytest.mark.slow


def first_cells(page):
    return page.locator("#views tbody:visible td:first-child")


def test_the_doubtful_item_comes_first_and_is_read_and_settled_by_keyboard(start, page):
    s = start(raters=["ana", "bo", "cy"], content={item: f"text {item}" for item in "abcd"})
    give(s, {"ana": {"b": "no", "c": "yes"}, "bo": {"b": "no", "c": "no"}, "cy": {"b": "no"}})
    page.goto(s.link("owner"))
    expect(page.locator("#tabs")).to_be_visible()
    tab_to(page, "Items")
    page.keyboard.press("Enter")
    expect(first_cells(page)).to_have_text(["c", "b", "a", "d"])
    tab_to(page, "c")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("text c")
    expect(page.locator("dialog td")).to_have_text(["ana", "yes", "bo", "no"])
    tab_to(page, "Right answer")
    page.keyboard.press("y")
    tab_to(page, "Settle")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Saved")
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="text c")).to_contain_text("yessettled")
    expect(page.get_by_role("button", name="c", exact=True)).to_be_focused()
    assert s.campaign.snapshot().gold[2] == 0


def test_a_rater_is_opened_blocked_readmitted_and_loses_and_gets_a_link(start, page):
    s = start()
    give(s, {"ana": {"a": "yes", "b": "yes", "c": "no"}, "bo": {"a": "no"}})
    owning(page, s, "Raters")
    expect(page.get_by_role("row", name="ana").get_by_role("cell").nth(1)).to_have_text("3")
    press(page, "ana")
    sheet = page.get_by_role("dialog")
    expect(sheet.get_by_role("row", name="yes 67% 0%")).to_be_visible()
    expect(sheet).to_contain_text("1–3 of 3")
    for action, said, code in [
        ("Block", "no more work", 403),
        ("Readmit", "can rate again", 200),
        ("Revoke link", "has ended", 401),
    ]:
        press(page, action)
        expect(sheet).to_contain_text(said)
        assert s.call("ana", "task").status_code == code
    press(page, "New link")
    page.goto(page.get_by_label("Copy this link").input_value())
    assert ready(page, 3) == "d"


def test_a_finished_campaign_says_so_and_goes_on_with_more_budget_and_a_new_rater(start, page):
    s = start(budget=1)
    s.call("ana", "tell", item=s.take("ana")[0], label="no")
    owning(page, s, "Overview")
    expect(page.locator("#finished")).to_contain_text("finished")
    page.get_by_label("Budget").fill("lots")
    press(page, "Change")
    expect(page.locator(".problem")).to_be_visible()
    page.get_by_label("Budget").fill("7,5")
    press(page, "Change")
    expect(page.locator("#finished")).to_be_hidden()
    press(page, "Links")
    page.get_by_label("Name").fill("cy")
    page.get_by_label("Price of a rating").fill("2")
    press(page, "Make link")
    page.goto(page.get_by_label("Copy this link").input_value())
    ready(page, 0)
    assert (s.campaign.status().budget, s.campaign.status().reserved) == (7.5, 2)


def test_results_are_downloaded(start, page):
    s = start()
    give(s, {"ana": {"a": "yes"}, "bo": {"a": "yes"}})
    owning(page, s, "Downloads")
    with page.expect_download(timeout=120_000) as download:
        press(page, "items.csv")
    assert download.value.suggested_filename == "items.csv"
    assert pl.read_csv(download.value.path())["label"].to_list() == ["yes", None, None, None]


def test_a_hundred_thousand_items_are_paged_sorted_and_searched(start, page):
    texts = pl.DataFrame({"item": range(100_000)}).with_columns(text=pl.format("Text {}.", "item"))
    owning(page, start(texts, store=None), "Items")
    press(page, "Next")
    expect(page.get_by_text("26–50 of 100,000")).to_be_visible()
    for top in ("0", "99999"):
        press(page, "Item")
        expect(first_cells(page).first).to_have_text(top)
    page.get_by_role("searchbox").fill("text 4711.")
    expect(first_cells(page)).to_have_text(["4711"])


def test_stale_results_say_so_beside_live_counts(start, page, monkeypatch):
    monkeypatch.setattr(background, "_REST", 1000)
    s = start()
    give(s, {"ana": {"a": "yes"}, "bo": {"a": "yes"}})
    owning(page, s, "Overview")
    expect(page.locator(".basis")).to_contain_text("up to date, from 2 ratings")
    give(s, {"ana": {"b": "no"}})
    expect(page.locator(".gauges")).to_contain_text("3 with 3 imported")
    expect(page.locator(".basis")).to_contain_text("out of date: they rest on 2 ratings")


def test_an_open_list_stays_open_when_a_rating_arrives(start, page):
    s = start(range(30))
    give(s, {"ana": dict.fromkeys(range(29), "yes"), "bo": dict.fromkeys(range(29), "no")})
    owning(page, s, "Overview")
    report = page.frame_locator("iframe")
    report.locator("summary").first.click()
    give(s, {"ana": {29: "no"}})
    expect(page.get_by_role("button", name="newer report")).to_be_visible()
    expect(report.locator("details[open]")).to_have_count(1)
    press(page, "Show the newer report")
    expect(page.locator(".basis")).to_contain_text("up to date, from 59 ratings")


def test_two_equal_ratings_claim_no_absurd_precision(start, page):
    s = start(["a"], scale=(1, 5))
    give(s, {"ana": {"a": 4}, "bo": {"a": 4}})
    owning(page, s, "Overview")
    report = page.frame_locator("iframe").locator("main")
    expect(report).to_contain_text("About this run")
    assert "e−1" not in report.inner_text().replace("-", "−")
    press(page, "Items")
    expect(page.get_by_role("columnheader", name="Interval")).to_be_visible()
    assert " to " not in page.locator("tbody:visible").inner_text()


def test_a_revoked_owner_is_left_with_nothing_on_the_page(start, page):
    s = start()
    owning(page, s, "Items")
    press(page, "a")
    expect(page.get_by_role("dialog")).to_be_visible()
    service.revoke_owner(s.campaign)
    expect(page.locator("#refusal")).to_be_visible()
    assert page.locator("table, dialog").count() == 0


def test_markup_stays_text_on_every_page(start, page):
    content = {MARKUP: {MARKUP: MARKUP, "reply": "hello"}}
    s = start(
        [MARKUP], [MARKUP, "bo"], classes=[MARKUP, "no"], instructions=MARKUP, content=content
    )

    def is_text(least, within=page):
        expect(within.get_by_text(MARKUP).locator("visible=true").nth(least - 1)).to_be_visible()
        assert page.title() != "ran"
        assert within.locator("body script, img").count() == 0

    rating(page, s, MARKUP)
    is_text(5)
    page.keyboard.press("1")
    press(page, "Change")
    is_text(8)
    give(s, {"bo": {MARKUP: "no"}})
    owning(page, s, "Overview")
    expect(page.locator("iframe")).to_be_visible()
    assert page.frame_locator("iframe").locator("script, img").count() == 0
    for view in ("Items", "Raters"):
        press(page, view)
        press(page, MARKUP)
        is_text(3, page.get_by_role("dialog"))
        press(page, "Close")
