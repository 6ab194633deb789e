"""The commands that make a campaign and add to it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import argument, option

from raterwise.cli import options, terminal
from raterwise.cli.stored import opened, store
from raterwise.errors import InputError, examples

if TYPE_CHECKING:
    from raterwise.campaign.lists import ItemList
    from raterwise.campaign.policies import Policy

_ITEMS = "A table of items: item, and text or image_url to show."
_RATERS = "A table of raters: rater, and price if it differs."
_SHOWN = "text", "image", "audio", "video", "item"
_content = options.together(
    options.repeated("--text", help="A column to show as text. Repeatable."),
    option("--image", help="The column of images: URLs, or files for serve --media."),
    option("--audio", help="The same for recordings."),
    option("--video", help="The same for videos."),
    options.item,
)
_people = options.together(
    options.with_commas("--names", help="The raters without a file, such as ana,ben."),
    option("--price", type=float, help="The price of one rating. 1 if left out."),
    options.trusted,
    options.rater,
)
_RULES = "confidence", "margin", "per_item", "turn_away", "accuracy", "width", "of", "by"
_rules = options.together(
    option("--confidence", type=float, help="adaptive: stop at this, for classes."),
    option("--margin", type=float, help="adaptive: stop at this, on a scale."),
    option("--per-item", type=int, help="The most ratings for one item."),
    option(
        "--turn-away/--no-turn-away",
        default=None,
        help="adaptive: no work for a useless rater. With a budget, it is the default.",
    ),
    option("--accuracy", type=float, help="adaptive: stop once trusted answers bear this out."),
    option(
        "--width", type=float, help="adaptive: stop once the interval of estimate is this narrow."
    ),
    options.repeated("--of", help="With --width: a class to count."),
    option("--by", help="With --width: the column of groups."),
)


@options.command()
@store
@options.path("--items", required=True, help=_ITEMS)
@options.path("--raters", help=_RATERS)
@_people
@options.with_commas("--classes", help="The labels, such as yes,no.")
@option("--scale", help="The lowest and highest rating, such as 1,5.")
@options.with_commas("--tags", help="Tags, of which a label has any number.")
@options.flag("--pairs", help="Rank the items by comparing two.")
@option(
    "--instructions", default="", show_default=False, help="The question, shown above every item."
)
@option("--budget", type=float, help="The most to spend, in prices' unit.")
@options.gold
@option("--per-rater", type=int, help="The most ratings from one rater.")
@options.flag("--shuffle", help="Each rater meets the items in their own order.")
@option(
    "--policy", default="adaptive", help="adaptive, random, epsilon-first, kl-ucb or ie-thresh."
)
@_rules
@option("--lease", type=float, help="Seconds that a rater may hold an item. 1800 if left out.")
@options.seed
@_content
def create(
    items: Path, scale: str | None, tags: list[str] | None, policy: str, **settings: Any
) -> None:
    """Create a campaign. A store that exists is never overwritten."""
    from raterwise.campaign.campaign import Campaign

    def taken(*names: str) -> dict[str, Any]:
        return {name: settings.pop(name) for name in names}

    if [settings["classes"], scale, tags, settings["pairs"] or None].count(None) != 3:
        raise InputError("give one of --classes yes,no, --scale 1,5, --tags a,b and --pairs")
    listed = _items(items, **taken(*_SHOWN))
    ids, prices = _raters(**taken("raters", "rater", "names", "price"))
    chosen, costs = _policy(policy, **taken(*_RULES)), dict(zip(ids, prices, strict=True))
    ends = None if scale is None else _ends(scale)
    with Campaign(listed, ids, scale=ends, tags=tags, policy=chosen, costs=costs, **settings):
        terminal.line("Created", f"a campaign of {len(listed.ids):,} items and {len(ids):,} raters")
    _say_what_is_shown(listed)
    terminal.line("Next", "raterwise campaign invite STORE, and raterwise serve STORE")


def _items(path: Path, item: str | None, text: list[str] | None, **media: str | None) -> "ItemList":
    """A command's ids are text, whatever the file's type."""
    from raterwise.campaign.lists import read_items

    named = {medium: [column] for medium, column in media.items() if column}
    listed = read_items(path, item, text=text, **named)
    return replace(listed, ids=list(map(str, listed.ids)))


def _ends(scale: str) -> list[float]:
    try:
        return [float(end) for end in scale.split(",")]
    except ValueError:
        raise InputError(f"--scale takes two numbers, such as 1,5, not {scale!r}") from None


def _policy(name: str, **given: Any) -> "Policy":
    from raterwise.campaign import policies

    policy = policies.get(name)
    chosen = {rule: value for rule, value in given.items() if value is not None}
    for rule in chosen.keys() - asdict(policy).keys():
        raise InputError(f"{name} has no --{rule.replace('_', '-')}: choose another --policy")
    return replace(policy, **chosen)


def _raters(
    raters: Path | None, rater: str | None, names: list[str] | None, price: float | None
) -> tuple[list[str], list[float]]:
    from raterwise.campaign.lists import read_raters

    if (raters is None) == (names is None):
        raise InputError("give the raters either in a file, or as --names ana,ben")
    ids, prices = read_raters(raters, rater) if raters else (names or [], None)
    if prices is not None and price is not None:
        raise InputError(f"{raters} has prices already: leave out --price")
    if "" in ids:
        raise InputError("--names has a blank name: remove the stray comma")
    return ids, prices or [1.0 if price is None else price] * len(ids)


def _say_what_is_shown(listed: "ItemList") -> None:
    columns, named = listed.cards[0] if listed.cards else ({}, {})
    hidden = [name for name in columns if name not in named]
    shown = f"the column {examples(named, 8)}" if named else "each item's id"
    unused = f", and not {examples(hidden, 8)} (see --text, --image)" * bool(hidden)
    terminal.line("Shown", f"raters see {shown}{unused}")


@options.command()
@store
@argument("items", type=Path, metavar="FILE", help=_ITEMS)
@options.gold
@_content
def add_items(store: str, items: Path, gold: list[Path] | None, **shown: Any) -> None:
    """Add items, also while the campaign is served."""
    listed = _items(items, **shown)
    with opened(store) as campaign:
        campaign.add_items(listed, gold=gold)
    terminal.line("Added", f"{len(listed.ids):,} items")
    _say_what_is_shown(listed)


@options.command()
@store
@argument("raters", type=Path, required=False, metavar="[FILE]", help=_RATERS)
@_people
def add_raters(store: str, trusted: list[str] | None, **people: Any) -> None:
    """Add raters. Their links come from invite."""
    given, prices = _raters(**people)
    with opened(store) as campaign, campaign.batch():
        ids = list(map(campaign.rater_id, given))
        costs = dict(zip(ids, prices, strict=True))
        campaign.add_raters(ids, costs=costs, trusted=map(campaign.rater_id, trusted or ()))
    terminal.line("Added", f"{len(ids):,} raters, priced {examples(sorted(set(prices)))}")


@options.command("import")
@store
@options.inputs
@options.files
def import_ratings(store: str, inputs: list[Path], **reading: Any) -> None:
    """Take in ratings already bought, at no charge. Raters who are new get no work."""
    from raterwise import io
    from raterwise.data.labels import blank

    table = io.read(inputs, io.ReadOptions(**reading))
    left_out = dict(table.left_out)
    if not table.rows["label"].dtype.is_nested():
        left_out["with a blank label"] = int((empty := blank(table.rows["label"])).sum())
        table = replace(table, rows=table.rows.filter(~empty), left_out={})
    with opened(store) as campaign, campaign.batch():
        before = len(campaign.spend())
        new = campaign.import_ratings(table, outsiders=True)
        outsiders = campaign.spend()["rater"][before:].to_list()
    left_out["that the campaign already had"] = len(table.rows) - new
    terminal.line("Imported", f"{new:,} ratings")
    terminal.lines(("Left out", f"{size:,} {why}") for why, size in left_out.items() if size)
    if outsiders:
        who = f"{len(outsiders):,} ({examples(outsiders)})"
        terminal.line("New raters", f"{who}, who get no work unless you readmit them")
