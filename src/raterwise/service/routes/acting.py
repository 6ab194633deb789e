"""The routes by which the owner changes a campaign."""

from collections.abc import Callable
from typing import TypeVar

from fastapi import APIRouter

from raterwise.campaign.campaign import Campaign
from raterwise.campaign.roster import Id
from raterwise.service import access, messages, recruiting
from raterwise.service.routes.parameters import AsOwner

T = TypeVar("T")

routes = APIRouter(tags=["the owner acts"])


def _on_rater(campaign: Campaign, job: Callable[[Campaign, Id], T], body: messages.Named) -> T:
    return job(campaign, campaign.rater_id(body.rater))


@routes.post("/settle", status_code=204)
async def settle(run: AsOwner, body: messages.Settle) -> None:
    """Give an item its known answer, which counts as gold."""
    await run(lambda c: c.settle(c.item_id(body.item), body.label))


@routes.post("/block", status_code=204)
async def block(run: AsOwner, body: messages.Named) -> None:
    """Shut a rater out. What they hold returns to the pool, and their ratings stay."""
    await run(_on_rater, Campaign.block, body)


@routes.post("/readmit", status_code=204)
async def readmit(run: AsOwner, body: messages.Named) -> None:
    """Let in a rater who was blocked or had left."""
    await run(_on_rater, Campaign.readmit, body)


@routes.post("/invite")
async def invite(run: AsOwner, body: messages.Invite) -> messages.Token:
    """A new token for a rater, who joins if they are new."""

    def invited(campaign: Campaign, rater: Id) -> str:
        if rater not in campaign.spend()["rater"].to_list():
            campaign.add_raters([rater], costs={rater: body.price})
        return access.new_token(campaign, rater)

    return messages.Token(token=await run(_on_rater, invited, body))


@routes.post("/revoke", status_code=204)
async def revoke(run: AsOwner, body: messages.Named) -> None:
    """End a rater's link."""
    await run(_on_rater, access.revoke, body)


@routes.post("/budget", status_code=204)
async def budget(run: AsOwner, body: messages.Budget) -> None:
    """Change the total budget."""
    await run(Campaign.set_budget, body.budget)


@routes.get("/recruiting", name="recruiting")
async def recruiting_state(run: AsOwner) -> messages.Recruiting:
    """Whether there is an open link, its terms, and how many have joined."""
    return await run(recruiting.state)


@routes.post("/open")
async def open_link(run: AsOwner, body: messages.Terms) -> messages.Token | None:
    """Make the open link. If there is one, change its terms and give null."""
    return await run(recruiting.open_link, body)


@routes.post("/close", status_code=204)
async def close_link(run: AsOwner) -> None:
    """End the open link. Those who have joined go on."""
    await run(recruiting.close_link)
