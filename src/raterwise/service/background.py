"""Results and reports, made in another process so that no rater waits for them."""

import asyncio
import logging
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from fastapi import HTTPException

from raterwise.campaign.answers import Conflict
from raterwise.campaign.campaign import Campaign
from raterwise.errors import InputError
from raterwise.service import fitting
from raterwise.service.messages import Basis

_REST = 20
"""Seconds between the fits that nobody waits for."""

T = TypeVar("T")


class BackgroundFit(Generic[T]):
    """Keeps the latest write-up of a fit, and makes one at a time."""

    def __init__(
        self, campaign: Campaign, write_up: Callable[..., T], method: str = "auto", *args: str
    ) -> None:
        self._campaign, self._job = campaign, (write_up, method, args)
        self._latest: T | None = None
        self._revision, self._ratings = -1, 0
        self._busy = asyncio.Lock()
        self._background: asyncio.Task[None] | None = None
        self._next_fit = 0.0

    async def current(self, revision: int) -> T:
        """A write-up of the campaign as of this revision, or a later one."""
        async with self._busy:
            if self._revision < revision:
                await asyncio.to_thread(self._fit)
        assert self._latest is not None
        return self._latest

    def latest(self, revision: int) -> tuple[T | None, Basis]:
        """What there is now, which may be nothing, while a newer one is made in the background."""
        if not self._busy.locked() and time.monotonic() >= self._next_fit:
            self._background = asyncio.create_task(self._refresh(revision))
        return self._latest, Basis(ratings=self._ratings, current=self._revision >= revision)

    async def _refresh(self, revision: int) -> None:
        with suppress(HTTPException, InputError):
            await self.current(revision)

    def _fit(self) -> None:
        snapshot = self._campaign.snapshot()
        if not snapshot.status.ratings:
            raise Conflict("the campaign has no ratings yet")
        command = [sys.executable, "-P", "-m", fitting.__name__]
        job = pickle.dumps((*self._job, snapshot))
        done = subprocess.run(command, input=job, capture_output=True)
        self._next_fit = time.monotonic() + _REST
        if done.returncode:
            logging.getLogger(__name__).error(done.stderr.decode(errors="replace"))
            raise HTTPException(500, "the results could not be computed: see the server's log")
        if isinstance(outcome := pickle.loads(done.stdout), InputError):
            raise outcome
        self._latest, self._revision = outcome, snapshot.revision
        self._ratings = snapshot.status.ratings
