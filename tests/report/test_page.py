"""The report, as Chromium shows it with no network."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import matplotlib
import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe

import raterwise as rw
from raterwise.analysis import holdout as gold
from raterwise.kinds.classes.view import confusions
from raterwise.report.page import report

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]

# Whatever sticks out of its card, or makes the page scroll sideways.
SPILLS = """() => [...document.querySelectorAll(".card *, .answer *")].filter(element => {
    if (element.closest("svg") && element.tagName != "text") return false;
    const box = element.getBoundingClientRect();
    const card = element.closest(".card, .answer").getBoundingClientRect();
    return box.width && (box.left < card.left || box.right > card.right);
}).map(element => element.textContent).concat(
    document.documentElement.scrollWidth > innerWidth ? ["the page"] : [])"""


@pytest.fixture
def show(browser, tmp_path):
    """Open a result's report, and hold it to what is true of every report."""
    context = browser.new_context(offline=True)

    def opened(result):
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        path = result.report(tmp_path / "report.html")
        page.goto(path.as_uri())
        assert (requests, errors) == ([path.as_uri()], [])
        page.evaluate("document.querySelectorAll('details').forEach(more => more.open = true)")
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(SPILLS) == []
        assert not re.search(r"\b(nan|inf|None|null)\b(?! of)", page.text_content("main"))
        assert path.stat().st_size < 2_000_000
        return page

    yield opened
    context.close()


def answer(page, question):
    return " ".join(page.locator(".answer", has_text=question).inner_text().split())


def plots(page):
    return page.locator("figure:has(svg) h2").all_inner_texts()


def listed(page, title):
    cells = page.locator("section.card", has_text=title).locator("td:first-child bdi")
    return cells.all_text_contents()


def claimed(page):
    """The share of right labels that the verdict gives, or the two ends of its range."""
    return [int(share) / 100 for share in re.findall(r"(\d+)%", page.inner_text(".verdict h2"))]


def table(*rows):
    return pl.DataFrame(rows, ["item", "rater", "label"], orient="row")


def test_it_leads_with_the_answers(crowd, show):
    result = rw.aggregate(crowd.ratings)
    page = show(result)
    sure = (result.items["confidence"] >= 0.9).sum()
    flagged = result.raters.filter(pl.col("flag") != "too-few")
    assert f"{sure} of 400" in answer(page, "Labels called sure")
    assert f"{400 - sure} of 400" in answer(page, "Items to rate again")
    named = listed(page, "Raters to look at")
    assert f"{len(named)} of 20" in answer(page, "Raters to look at")
    assert sorted(named[: len(flagged)]) == sorted(flagged["rater"]) != []
    assert flagged["reason"][0] in page.inner_text("main")
    doubtful = result.review(1000).filter(pl.col("confidence") < 0.9).head(100)
    assert listed(page, "Items to rate again") == doubtful["item"].to_list()
    right = result.items.join(crowd.truth, "item").select(pl.col("label") == pl.col("label_right"))
    low, high = claimed(page)
    assert high - 0.2 < low < right["label"].mean() < high
    assert plots(page) == [
        "How reliable the raters are",
        "How sure the labels are",
        "The labels",
        "How much of each class is found",
        "Which classes get confused",
        "How well the raters are connected",
    ]


def test_gold_corrects_the_claim_of_an_overconfident_method(show):
    truth = {item: "ab"[item % 2] for item in range(400)}
    shared = {item: "ba"[item % 2] if item % 10 < 3 else label for item, label in truth.items()}
    ratings = table(*((item, rater, shared[item]) for item in truth for rater in "xyz"))
    assert claimed(show(rw.aggregate(ratings, "majority")))[0] > 0.9
    page = show(rw.aggregate(ratings, "majority", gold=dict(list(truth.items())[:100])))
    assert claimed(page) == pytest.approx([0.7], abs=0.05)
    assert "100 known answers" in page.inner_text(".verdict")


def test_no_items_are_listed_when_none_is_in_doubt(show):
    crowd = rw.simulate.crowd(20, 40, per_item=40, exponent=None, seed=1)
    page = show(rw.aggregate(crowd.ratings))
    assert answer(page, "Items to rate again").startswith("Items to rate again 0 of 20")
    assert listed(page, "Items to rate again") == []
    assert "does not hold" not in page.inner_text("main")


def test_random_numbers_get_a_warning(show):
    rng = np.random.default_rng(0)
    ratings = table(*((item, rater, rng.normal()) for item in range(100) for rater in range(5)))
    assert "chance" in show(rw.aggregate(ratings)).inner_text(".verdict.alarming h2")


def test_it_names_a_habit_and_shows_the_items(tickets, show):
    page = show(rw.aggregate(tickets))
    assert re.search(r"cy: .* “complaint” items “question”", page.inner_text(".verdict"))
    assert listed(page, "Raters to look at") == ["cy"]
    first = page.locator("section.card", has_text="First come").locator("td").first.inner_text()
    assert re.fullmatch(r"(\d+)\nTicket \1\nVotes: \w+ by .*", first)
    assert page.inner_text("header").endswith(f"tickets.csv · {date.today()}")
    assert str(tickets.parent) not in page.content()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_passes_the_checks_for_accessibility(tickets, show, scheme):
    page = show(rw.aggregate(tickets, gold=dict.fromkeys(range(3), "praise")))
    page.emulate_media(color_scheme=scheme)
    found = Axe().run(page, options={"resultTypes": ["violations"]})
    assert not found.violations_count, found.generate_report()


def test_print_shows_every_row_that_it_promises(crowd, show):
    page = show(rw.aggregate(crowd.ratings, "majority"))
    page.evaluate("document.querySelectorAll('details').forEach(more => more.open = false)")
    shown = "rows => rows.filter(row => row.checkVisibility()).length"
    rows = page.locator("section.card", has_text="These are 100 of").locator("tbody tr")
    assert rows.evaluate_all(shown) < 10
    page.emulate_media(media="print")
    assert rows.evaluate_all(shown) == 100


def test_the_plots_follow_dark_mode(crowd, show):
    page, ink = show(rw.aggregate(crowd.ratings)), "text => getComputedStyle(text).fill"
    light = page.locator("svg text").first.evaluate(ink)
    page.emulate_media(color_scheme="dark")
    assert page.locator("svg text").first.evaluate(ink) != light


def test_accuracy_is_on_gold_that_the_fit_did_not_use(crowd, show):
    page = show(rw.aggregate(crowd.ratings, "majority", gold=crowd.truth))
    both = rw.aggregate(crowd.ratings, "majority").items.join(crowd.truth, on="item")
    accuracy = (both["label"] == both["label_right"]).mean()
    assert accuracy < 0.99
    assert f"{accuracy:.1%} On 400 known answers" in answer(page, "Accuracy on gold")
    assert {"Accuracy on gold", "Is the confidence honest?"} < set(plots(page))


def test_confidence_that_the_gold_belies_is_called_out(show):
    ratings = table(*((item, rater, "ab"[item % 2]) for item in range(60) for rater in range(3)))
    truth = {item: "ab"[item % 2 if item < 30 else 0] for item in range(60)}
    page = show(rw.aggregate(ratings, "majority", gold=truth))
    assert "75% of 60 such labels proved right, so the confidence runs too high" in answer(
        page, "Labels called sure"
    )


def test_a_large_input_is_refitted_on_a_sample_and_says_so(crowd, monkeypatch):
    monkeypatch.setattr(gold, "MOST_REFITTED", 1000)
    result = rw.aggregate(crowd.ratings, gold=crowd.gold(30))
    check = gold.check_gold(result.findings)
    assert (len(check.held.rows), check.sampled < 200) == (30, True)
    assert f"saw only {check.sampled} items" in report(result.findings).html()


def test_a_method_without_confidence_claims_none(crowd, show):
    two = crowd.ratings.filter(pl.col("label") != "fox")
    page = show(rw.aggregate(two, "kos", gold=crowd.gold(60).filter(pl.col("label") != "fox")))
    assert "Unknown kos gives no confidence" in answer(page, "Labels called sure")
    assert "known answers" in answer(page, "Accuracy on gold")
    assert not {"How sure the labels are", "Is the confidence honest?"} & set(plots(page))


def test_grades_keep_their_order(crowd, show):
    page = show(rw.aggregate(crowd.ratings, order=["fox", "cat", "dog"]))
    for title in ("How many items got each label", "Which classes get confused"):
        texts = page.locator("figure", has_text=title).locator("text").all_text_contents()
        assert [text for text in texts if text in ("fox", "cat", "dog")][:3] == [
            "fox",
            "cat",
            "dog",
        ]


@pytest.mark.parametrize("method", ["auto", "median"])
def test_numbers(numbers, show, method):
    ratings, truth = numbers
    page = show(rw.aggregate(ratings, method, gold=truth.head(40)))
    assert "On 40 known answers" in answer(page, "Mean error on gold")
    assert {"Estimates against gold", "The estimates", "Bias and noise"} < set(plots(page))


def test_tags(tags, show):
    ratings, truth = tags
    page = show(rw.aggregate(ratings, gold=truth.head(30)))
    assert "On 30 known answers" in answer(page, "Accuracy on gold")
    assert "sport" in page.locator("figure", has_text="got each").text_content()


def test_comparisons(pairs, show):
    page = show(rw.aggregate(pairs))
    assert "m5" in page.inner_text(".verdict h2")
    assert plots(page)[0] == "The ranking"


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ([("i", "a", "yes")], None),
        ([(item, rater, "yes") for item in range(9) for rater in "abc"], None),
        ([(item, "a", "xy"[item % 2]) for item in range(9)], None),
        ([(1, "a", 2.5)], "numeric"),
        ([(item, rater, 2.5) for item in range(9) for rater in "abc"], "numeric"),
    ],
    ids=["one rating", "one class", "one rater", "one number", "equal numbers"],
)
def test_too_little_to_go_on(rows, kind, show):
    page = show(rw.aggregate(table(*rows), kind=kind))
    assert "Unknown" in answer(page, "Raters to look at")
    assert "How reliable the raters are" not in plots(page)


def test_unrated_items_and_separate_groups(crowd, show):
    apart = crowd.ratings.with_columns(pl.col("item", "rater") + "b")
    page = show(rw.aggregate(pl.concat([crowd.ratings, apart, table(("blank", "r01", ""))])))
    assert "1 item with no rating" in answer(page, "Items to rate again")
    assert listed(page, "Items to rate again")[0] == "blank"
    assert "2 groups" in page.locator("figure", has_text="connected").inner_text()
    assert "2 groups" in page.inner_text(".verdict")


def test_many_classes_and_raters_give_a_small_page(show):
    crowd = rw.simulate.crowd(3000, 2000, classes=1000, per_item=4)
    page = show(rw.aggregate(crowd.ratings, "majority", kind="categorical"))
    assert "commonest mix-ups" in page.inner_text("main")
    assert page.locator("*").count() < 5000


def test_ids_and_labels_stay_text(show):
    short = [
        "<b>x</b>",
        "$a^{b$",
        "$x$",
        "</svg>",
        "{{ 7*7 }}",
        "東京都",
        "مرحبا",
        "हिन्दी",
        "🙂&amp;",
    ]
    names = [*short, "<script>alert(1)</script>", "W" * 300, "長" * 300, "a\x00\u202eb\nc"]
    rng = np.random.default_rng(0)
    rows = [
        (item, rater, names[at if rng.random() < 0.6 else rng.integers(12)])
        for at, item in enumerate(names[:12])
        for rater in names
    ]
    result = rw.aggregate(table(*rows).with_columns(text="item"), "majority", item="item")
    page = show(result)
    assert page.locator("script, td b").count() == 0
    drawn = page.locator("figure", has_text="How reliable").locator("text").all_text_contents()
    assert {*short, "a��b c"} < set(drawn)
    assert set(short) < set(listed(page, "Items to rate again"))
    page.set_content(result._repr_html_())
    assert page.locator("script").count() == 0


def test_confusions_match_a_plain_count(crowd):
    ratings = pl.concat([crowd.ratings, table(("alone", "r01", "cat"))])
    result = rw.aggregate(ratings)
    both = crowd.ratings.rename({"label": "answer"}).join(result.items, on="item")
    expected = {(a, b): n for a, b, n in both.group_by("label", "answer").len().rows()}
    names = result.summary["classes"]
    assert {(names[a], names[b]): n for a, b, n in confusions(result.findings).rows()} == expected


def test_the_page_ignores_and_keeps_the_callers_settings_on_any_thread(pairs):
    found = rw.aggregate(pairs).findings
    expected = report(found).html()
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path", "font.size": 30}):
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(lambda f: report(f).html(), [found] * 2)) == [expected] * 2
        assert matplotlib.rcParams["font.size"] == 30


def test_the_notebook_summary_is_short(crowd, numbers, tags, pairs):
    for ratings in (crowd.ratings, numbers[0], tags[0], pairs):
        result = rw.aggregate(ratings)
        html = result._repr_html_()
        assert f"of {len(result.items)} items by {len(result.raters)} raters" in html
        assert "Raters to look at" in html
        assert len(html) < 5000
