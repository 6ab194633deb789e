"""The parameters that routes share. All work on the campaign goes through a `Runner`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from raterwise.campaign.campaign import Campaign
from raterwise.service.batcher import WriteBatcher
from raterwise.service.caller import Caller

Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
Ids = Annotated[list[str], Query(min_length=1, max_length=2, description="Twice for a pair.")]

S = TypeVar("S")
T = TypeVar("T")


@dataclass(frozen=True)
class Runner(Generic[S]):
    """Checks the token and does a job in one transaction, so a revoked token does nothing."""

    batcher: WriteBatcher
    admit: Callable[[Campaign], S]

    async def __call__(self, job: Callable[..., T], *args: Any) -> T:
        return await self.batcher.run(lambda campaign: job(self.admit(campaign), *args))


async def _as_caller(request: Request, bearer: Bearer) -> Runner[Caller]:
    return Runner(request.app.state.batcher, lambda c: Caller(c, bearer.credentials))


async def _as_owner(request: Request, bearer: Bearer) -> Runner[Campaign]:
    return Runner(request.app.state.batcher, lambda c: Caller(c, bearer.credentials).as_owner())


AsCaller = Annotated[Runner[Caller], Depends(_as_caller)]
AsOwner = Annotated[Runner[Campaign], Depends(_as_owner)]
