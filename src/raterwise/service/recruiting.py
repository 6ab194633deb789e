"""The open link, by which people from a recruiting site join as raters.

A participant's browser makes up their token as they join, and an id joins only once. So the id,
which the site and its other users may know, opens nothing.
"""

from fastapi import HTTPException

from raterwise.campaign.answers import Conflict
from raterwise.campaign.campaign import Campaign
from raterwise.campaign.roster import Id
from raterwise.errors import InputError
from raterwise.service import access
from raterwise.service.messages import Join, Recruiting, Terms, Token

_DIGEST, _TERMS, _JOINED = "open link", "terms", "participants"


def _code_of(rater: Id | None) -> str:
    return f"code of {rater}"


def state(campaign: Campaign) -> Recruiting:
    digest, joined, terms = map(campaign.note, (_DIGEST, _JOINED, _TERMS))
    return Recruiting(open=bool(digest), joined=joined or 0, terms=terms)


def open_link(campaign: Campaign, terms: Terms) -> Token | None:
    """Set the terms. A link that is open stays as it is, since a site has it. Else here is one."""
    if not isinstance(campaign.rater_id("0"), str):
        raise InputError("participants' ids are text, but this campaign's raters are numbers")
    campaign.set_note(_TERMS, terms.model_dump())
    if campaign.note(_DIGEST):
        return None
    token = access.random_token()
    campaign.set_note(_DIGEST, access.digest(token))
    return Token(token=token)


def close_link(campaign: Campaign) -> None:
    """Those who have joined go on."""
    campaign.set_note(_DIGEST, None)


def join(campaign: Campaign, token: str, body: Join) -> None:
    rater, holder = body.participant, access.holder_of(campaign, body.token)
    if holder == rater:
        return
    if campaign.note(_DIGEST) != access.digest(token):
        detail = "this study is closed: return it on the site that sent you"
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    if holder is not None or rater in campaign.spend()["rater"]:
        raise Conflict(
            "this id has joined already: go on in the browser where you began, "
            "or ask the study's owner for a new link"
        )
    terms, joined = Terms(**campaign.note(_TERMS)), campaign.note(_JOINED) or 0
    if joined >= terms.most:
        raise HTTPException(403, "this study is full: return it on the site that sent you")
    campaign.add_raters([rater], costs={rater: terms.price})
    campaign.set_token(rater, access.digest(body.token))
    campaign.set_note(_JOINED, joined + 1)
    campaign.set_note(_code_of(rater), terms.code)


def completion_code(campaign: Campaign, rater: Id | None) -> str | None:
    """The one that held when they joined."""
    return campaign.note(_code_of(rater)) or None
