"""The bodies of requests and responses, from which the OpenAPI description is made."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from raterwise.campaign.outcome import Status

MOST_ASKED = 1000
MOST_HELD = 20
"""By a rater's own asking. What a rater holds is budget that nobody else can use."""
MOST_RECENT = 10
"""The last answers that a rater is shown again, with their items."""

Value = str | int | float | bool
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _exact(id: Value) -> Value:
    return str(id) if isinstance(id, int) and abs(id) >= 2**53 else id


Id = Annotated[
    Value,
    PlainSerializer(_exact),
    Field(description="A number may be sent as text, and comes as text from 2^53 up."),
]


Label = Value | list[Value]
Pair = Annotated[tuple[Id, Id], Field(strict=False, description="Left and right, to compare.")]
ItemId = Id | Pair


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Ask(_Request):
    n: int = Field(default=1, ge=1, le=MOST_ASKED, description=f"A rater gets at most {MOST_HELD}.")
    raters: list[Id] | None = Field(default=None, description="For the owner: the raters at hand.")


class Skip(_Request):
    item: ItemId
    rater: Id | None = Field(default=None, description="Needed only with the owner's token.")


class Tell(Skip):
    label: Label


class Settle(_Request):
    item: ItemId
    label: Label | None = Field(description="Null takes a known answer back.")


class Named(_Request):
    rater: Id


class Invite(Named):
    price: Amount = Field(default=1, description="Of one rating, if the rater is new.")


class Budget(_Request):
    budget: Amount | None = Field(description="Including what is spent. Null lifts the limit.")


class Terms(_Request):
    """On which people join by the open link."""

    most: int = Field(ge=1, description="Participants in all, with those who have joined.")
    price: Amount = 1
    code: str = Field(default="", max_length=200, description="Shown at the end of their work.")


class Join(_Request):
    participant: str = Field(pattern=r"^\w[\w.@-]{0,99}$")
    token: str = Field(pattern="^rw[0-9a-f]{48}$", description="Random, and theirs from now on.")


class Listing(BaseModel):
    """Which part of a list is wanted."""

    search: str = ""
    sort: str | None = Field(default=None, description="A column. Those to look at come first.")
    descending: bool = False
    offset: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=25, ge=1, le=200)


class ItemListing(Listing):
    show: Literal["all", "rated", "unrated", "settled"] = "all"
    rater: str | None = Field(default=None, description="Only this rater's work.")


class Task(BaseModel):
    instructions: str
    classes: list[Value] | None = None
    scale: tuple[float, float] | None = None
    tags: list[Value] | None = Field(default=None, exclude_if=lambda tags: tags is None)
    pairs: bool = Field(default=False, exclude_if=lambda pairs: not pairs)
    rater: Id | None = Field(description="Whose token this is. Null for the owner.")


class Part(BaseModel):
    title: str
    text: str


class Shown(BaseModel):
    """An item as raters see it. A relative address of a medium needs the token."""

    item: ItemId
    text: str | None = Field(None, description="Plain text: escape it if you show it in a page.")
    parts: list[Part] | None = Field(None, description="The same text, if it has several parts.")
    image: str | None = None
    audio: str | None = None
    video: str | None = None
    sides: list["Shown"] | None = Field(None, description="Of a pair, in place of the rest.")


class Assignment(Shown):
    rater: Id


class Answer(Shown):
    label: Label


class Work(BaseModel):
    assignments: list[Assignment]
    waiting: bool = Field(description="There is nothing now, but pending work may bring more.")
    done: bool = Field(description="Nothing more will come, unless the owner adds to the work.")
    rated: int = Field(description="The caller's ratings so far. For the owner, everyone's.")
    late: int = Field(description="The same for answers that are kept aside.")
    progress: float = Field(description="From 0 to 1. The work may end before it reaches 1.")
    code: str | None = Field(description="For a participant who has rated, and has no more to do.")


class Receipt(BaseModel):
    counted: bool = Field(description="False if kept aside until the budget covers it.")


class Token(BaseModel):
    token: str = Field(description="It ends the earlier one, and cannot be looked up later.")


class Recruiting(BaseModel):
    open: bool
    joined: int
    terms: Terms | None


class RaterSpend(BaseModel):
    rater: Id
    standing: str
    price: float
    ratings: int
    spent: float
    pending: int
    skipped: int
    imported: int
    late: int
    unusable: int = 0
    trusted: bool = False


class Overview(BaseModel):
    campaign: Status
    raters: list[RaterSpend]
    finished: bool = Field(description="Nothing is pending, and no rater can be given more.")


class Vote(BaseModel):
    rater: Id
    label: Label


class Item(Shown):
    votes: list[Vote]


class Basis(BaseModel):
    """What the estimates in a response rest on. They may lag behind its counts."""

    ratings: int
    current: bool


class Rows(BaseModel):
    total: int
    rows: list[dict[str, object]]
    basis: Basis


class Habits(BaseModel):
    answers: list[dict[str, object]] = Field(description="label, share, and the others' share.")
    mistakes: list[dict[str, object]] = Field(description="truth, answer, probability, count.")


class Report(BaseModel):
    html: str | None
    basis: Basis


class Rating(BaseModel):
    """A comparison has `left` and `right` in place of `item`."""

    item: Value
    rater: Value
    label: Label


class Results(BaseModel):
    summary: dict[str, object]
    items: list[dict[str, object]]
    raters: list[dict[str, object]]


class Refusal(BaseModel):
    detail: str
