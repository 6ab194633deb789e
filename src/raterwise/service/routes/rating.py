"""The routes for rating, which the owner may use on a rater's behalf."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse

from raterwise.service import messages, recruiting
from raterwise.service.caller import Caller
from raterwise.service.media import find
from raterwise.service.routes.parameters import AsCaller, Bearer, Ids

routes = APIRouter(tags=["raters and the owner"])


@routes.post("/ask")
async def ask(run: AsCaller, body: messages.Ask | None = None) -> messages.Work:
    """Up to n assignments: those that are held already, then new ones."""
    return await run(Caller.ask, body or messages.Ask())


@routes.post("/tell")
async def tell(run: AsCaller, body: messages.Tell) -> messages.Receipt:
    """Answer an assignment. The response comes when the answer is on disk."""
    return await run(Caller.tell, body)


@routes.post("/correct")
async def correct(run: AsCaller, body: messages.Tell) -> messages.Receipt:
    """Change an answer, at no cost. The store keeps both, and the later one counts."""
    return await run(Caller.correct, body)


@routes.post("/skip", status_code=204)
async def skip(run: AsCaller, body: messages.Skip) -> None:
    """Pass on an assignment, at no cost."""
    await run(Caller.skip, body)


@routes.get("/task")
async def task(run: AsCaller) -> messages.Task:
    """The question, and the answers that it takes."""
    return await run(Caller.task)


@routes.get("/answers")
async def answers(run: AsCaller) -> list[messages.Answer]:
    """The caller's last answers, the newest first. For the owner, everyone's."""
    return await run(Caller.answers)


@routes.get("/media", response_class=FileResponse)
async def media(
    request: Request,
    run: AsCaller,
    item: Ids,
    medium: Literal["image", "audio", "video"],
    side: Annotated[int, Query(ge=0, le=1)] = 0,
) -> FileResponse:
    """The file of an item that the rater holds, or that is among their last answers."""
    path = await run(Caller.medium, item, side, medium)
    if not (file := find(request.app.state.media, path)):
        raise HTTPException(404, "the server has no such file for this item")
    return FileResponse(file)


@routes.post("/join", status_code=204)
async def join(request: Request, bearer: Bearer, body: messages.Join) -> None:
    """Become a rater, with the open link's token."""
    await request.app.state.batcher.run(lambda c: recruiting.join(c, bearer.credentials, body))
