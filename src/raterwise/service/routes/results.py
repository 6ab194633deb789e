"""The routes by which the owner reads what a campaign has bought."""

import asyncio
from collections.abc import Callable
from io import BytesIO
from mimetypes import guess_type
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse

from raterwise import methods
from raterwise.campaign.campaign import Campaign, Role
from raterwise.io.write import write_csv
from raterwise.results import outputs
from raterwise.service import fitting, lists, media, messages
from raterwise.service.background import BackgroundFit
from raterwise.service.overview import status_page
from raterwise.service.routes.parameters import AsOwner, Ids

_RECORDS: dict[str, Callable[[Campaign], pl.DataFrame]] = {
    "ratings.csv": Campaign.ratings,
    "spend.csv": Campaign.spend,
    "late.csv": Campaign.late,
}
_FITTED = (*outputs.NAMES, outputs.REPORT, outputs.WORKBOOK)

routes = APIRouter(tags=["the owner reads"])


async def _fits(request: Request) -> Callable[..., BackgroundFit[Any]]:
    return request.app.state.fits


Fits = Annotated[Callable[..., BackgroundFit[Any]], Depends(_fits)]
"""Gives the server's one `BackgroundFit` for a write-up, a method and the write-up's arguments."""


@routes.get("/status")
async def status(run: AsOwner) -> messages.Overview:
    """Counts and spend, in all and for each rater."""
    counts, spend, done = await run(lambda c: (c.status(), c.spend(), c.finished()))
    overview = {"campaign": counts, "raters": spend.to_dicts(), "finished": done}
    return messages.Overview.model_validate(overview)


@routes.get("/ratings", response_model=list[messages.Rating])
async def ratings(run: AsOwner) -> Response:
    """Every rating that counts."""
    rows = await run(Campaign.ratings)
    return Response(await asyncio.to_thread(rows.write_json), media_type="application/json")


@routes.get("/results", response_model=messages.Results)
async def results(run: AsOwner, fits: Fits, method: str = "auto") -> Response:
    """The estimated labels and reliabilities, from every rating so far."""
    revision = await run(Campaign.revision)
    found = await fits(fitting.as_results, methods.get(method).name).current(revision)
    return Response(found, media_type="application/json")


@routes.get("/export/{name}", response_class=Response)
async def export(run: AsOwner, fits: Fits, name: str, method: str = "auto") -> Response:
    """A file of `raterwise campaign export`, or results.xlsx, from every rating so far."""
    revision = await run(Campaign.revision)
    if name in _RECORDS:
        rows = await run(_RECORDS[name])
        await asyncio.to_thread(write_csv, rows, written := BytesIO())
        content: str | bytes = written.getvalue()
    elif name in _FITTED:
        content = await fits(fitting.as_file, methods.get(method).name, name).current(revision)
    else:
        raise HTTPException(404, f"choose from {', '.join([*_RECORDS, *_FITTED])}")
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=guess_type(name)[0], headers=headers)


@routes.get("/report", response_class=HTMLResponse)
async def report(run: AsOwner, fits: Fits) -> str:
    """Counts and the report as one file."""
    counts, spend, revision = await run(lambda c: (c.status(), c.spend(), c.revision()))
    page = await fits(fitting.as_report).current(revision) if counts.ratings else None
    return await asyncio.to_thread(status_page(counts, spend, page).html)


@routes.get("/latest")
async def latest(run: AsOwner, fits: Fits) -> messages.Report:
    """The latest report, at once, and what it rests on."""
    page, basis = fits(fitting.as_report).latest(await run(Campaign.revision))
    return messages.Report(html=page and await asyncio.to_thread(page.html), basis=basis)


@routes.get("/items")
async def items(
    run: AsOwner, fits: Fits, wanted: Annotated[messages.ItemListing, Query()]
) -> messages.Rows:
    """A page of items, with their text, votes and estimates."""
    snapshot = await run(Campaign.snapshot)
    found, basis = fits(fitting.as_estimates).latest(snapshot.revision)
    total, rows = await asyncio.to_thread(lists.items, snapshot, found, wanted)
    return messages.Rows(total=total, rows=rows, basis=basis)


@routes.get("/item")
async def item(run: AsOwner, item: Ids) -> messages.Item:
    """An item as raters see it, and who said what. Of a pair, they name the winner."""

    def read(campaign: Campaign) -> messages.Item:
        id, sides = media.named(campaign, item), campaign.settings.domain.sides
        votes = [
            {"rater": rater, "label": sides(shown).get(str(label), label)}
            for shown, rater, label in campaign.answers(item=id)
        ]
        return messages.Item.model_validate({**media.shown(campaign, id), "votes": votes})

    return await run(read)


@routes.get("/raters")
async def raters(
    run: AsOwner, fits: Fits, wanted: Annotated[messages.Listing, Query()]
) -> messages.Rows:
    """A page of raters, with their counts, spend and reliability."""
    spend, tokens, revision = await run(lambda c: (c.spend(), c.tokens(), c.revision()))
    linked = [who for who, digest in tokens.items() if digest and who is not Role.OWNER]
    found, basis = fits(fitting.as_estimates).latest(revision)
    total, rows = await asyncio.to_thread(lists.raters, spend, linked, found, wanted)
    return messages.Rows(total=total, rows=rows, basis=basis)


@routes.get("/habits")
async def habits(run: AsOwner, fits: Fits, rater: str) -> messages.Habits:
    """How often a rater gives each answer beside the others, and their commonest mistakes."""
    snapshot, id = await run(lambda c: (c.snapshot(), c.rater_id(rater)))
    if id not in snapshot.spend["rater"].to_list():
        raise HTTPException(404, "the campaign has no such rater")
    found, _ = fits(fitting.as_estimates).latest(snapshot.revision)
    return await asyncio.to_thread(lists.habits, snapshot, found, id)
