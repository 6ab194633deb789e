"""The commands that put answers right."""

from pathlib import Path

from click import argument

from raterwise.cli import options, terminal
from raterwise.cli.stored import opened, store
from raterwise.errors import examples


@options.command()
@store
@argument("item")
@argument("rater")
@argument("label")
def correct(store: str, item: str, rater: str, label: str) -> None:
    """Change a rater's answer. The store keeps both, and the later one counts."""
    with opened(store) as campaign:
        campaign.correct(campaign.item_id(item), campaign.rater_id(rater), label)
    terminal.line("Corrected", f"{examples([rater])} now says {examples([label])}")


@options.command()
@store
@argument("item")
@argument("label", required=False, help="Left out, the item is open again.")
def settle(store: str, item: str, label: str | None) -> None:
    """Decide an item: the label is gold, and nobody else is asked."""
    with opened(store) as campaign:
        campaign.settle(campaign.item_id(item), label)
    terminal.line("Reopened" if label is None else "Settled", examples([item]))


@options.command()
@store
@argument("files", type=Path, nargs=-1, required=True, help="Tables of item and label.")
def add_gold(store: str, files: tuple[Path, ...]) -> None:
    """Give known answers to items that are there already. They also serve as tests."""
    with opened(store) as campaign:
        terminal.line("Added", f"{campaign.add_gold(list(files)):,} known answers")
