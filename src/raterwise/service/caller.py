"""What the holder of a token may do. Every access rule is here."""

from typing import Any

from fastapi import HTTPException

from raterwise.campaign.campaign import Campaign, LateAnswer, Role
from raterwise.campaign.roster import Id, Item
from raterwise.errors import InputError
from raterwise.service import media, messages, recruiting
from raterwise.service.access import holder_of
from raterwise.service.messages import MOST_HELD, MOST_RECENT, Ask, Receipt, Skip, Tell


def _ids(item: Item) -> set[Id]:
    """A pair is the same whichever is on the left."""
    return set(item) if isinstance(item, tuple) else {item}


class Caller:
    """One request's way into the campaign. It cannot be had without a token."""

    def __init__(self, campaign: Campaign, token: str) -> None:
        if (holder := holder_of(campaign, token)) is None:
            raise HTTPException(
                401,
                "this link or token is not valid, or no longer: ask the owner for a new one",
                {"WWW-Authenticate": "Bearer"},
            )
        self._campaign = campaign
        self._rater = None if holder is Role.OWNER else holder
        if self._rater is not None and campaign.standing(self._rater) == "blocked":
            raise HTTPException(
                403, "the owner has ended your part in this campaign: ask them about it"
            )

    def as_owner(self) -> Campaign:
        """The whole campaign, which only the owner may have."""
        if self._rater is not None:
            raise HTTPException(403, "only the owner may see this")
        return self._campaign

    def task(self) -> messages.Task:
        settings = self._campaign.settings
        answers = settings.domain.options
        return messages.Task(instructions=settings.instructions, rater=self._rater, **answers)

    def ask(self, body: Ask) -> messages.Work:
        """What is held already comes first, so a repeated request takes no more."""
        campaign, n, held = self._campaign, body.n, self._campaign.pending(self._rater)
        raters = None if body.raters is None else {self._acting_for(id) for id in body.raters}
        if self._rater is not None:
            n, raters = min(n, MOST_HELD), {self._rater}
        held = [a for a in held if raters is None or a.rater in raters][:n]
        held += campaign.ask(n - len(held), raters)
        progress = campaign.progress(self._rater)
        earned = not held and progress.rated + progress.late > 0
        return messages.Work(
            assignments=[
                messages.Assignment(rater=rater, **media.shown(campaign, item))
                for item, rater in held
            ],
            waiting=not held and progress.more_may_come,
            done=not held and (progress.capped or progress.share == 1 or campaign.finished()),
            rated=progress.rated,
            late=progress.late,
            progress=progress.share,
            code=recruiting.completion_code(campaign, self._rater) if earned else None,
        )

    def tell(self, body: Tell) -> Receipt:
        try:
            self._campaign.tell(*self._assignment(body), body.label)
        except LateAnswer:
            return Receipt(counted=False)
        return Receipt(counted=True)

    def correct(self, body: Tell) -> Receipt:
        """Telling the new answer again says whether it counts."""
        self._campaign.correct(*self._assignment(body), body.label)
        return self.tell(body)

    def answers(self) -> list[messages.Answer]:
        return [
            messages.Answer(label=label, **media.shown(self._campaign, item))
            for item, _, label in reversed(self._recent())
        ]

    def medium(self, ids: list[str], side: int, medium: str) -> str | None:
        """The path of a file, for a rater who holds its item or is shown it again to mend it."""
        campaign, item = self._campaign, media.named(self._campaign, ids)
        if self._rater is not None:
            theirs = *campaign.pending(self._rater), *self._recent()
            if not any(_ids(item) == _ids(held) for held, *_ in theirs):
                raise HTTPException(403, "you do not hold this item")
        return media.paths(campaign, item[side] if isinstance(item, tuple) else item).get(medium)

    def skip(self, body: Skip) -> None:
        self._campaign.skip(*self._assignment(body))

    def _recent(self) -> list[tuple[Item, Id, Any]]:
        return self._campaign.answers(rater=self._rater)[-MOST_RECENT:]

    def _acting_for(self, rater: Id | None) -> Id:
        named = self._rater if rater is None else self._campaign.rater_id(rater)
        if self._rater is not None and named != self._rater:
            raise HTTPException(403, "a rater's token acts only for that rater")
        if named is None:
            raise InputError("with the owner's token, name the rater")
        return named

    def _assignment(self, body: Skip) -> tuple[Item, Id]:
        """A rater gets one refusal whether an item is somebody else's or does not exist."""
        item, rater = self._campaign.item_id(body.item), self._acting_for(body.rater)
        if self._rater is not None and not self._campaign.was_assigned(item, rater):
            raise HTTPException(403, "this item was not assigned to you")
        return item, rater
