"""Requests that arrive together share one write."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from raterwise.campaign.campaign import Campaign

T = TypeVar("T")
Job = Callable[[], object]


class WriteBatcher:
    """Runs the waiting jobs in one transaction, off the event loop, and answers when it is on disk.

    The slower the disk, the more jobs gather for the next transaction, so throughput holds up.
    """

    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._waiting: list[tuple[Job, asyncio.Future[Any]]] = []
        self._working: asyncio.Task[None] | None = None

    async def run(self, job: Callable[[Campaign], T]) -> T:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda: job(self._campaign), future))
        self._working = self._working or asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                outcomes = await asyncio.to_thread(self._run, [job for job, _ in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
        self._working = None

    def _run(self, jobs: list[Job]) -> list[object]:
        outcomes = []
        with self._campaign.batch():
            for job in jobs:
                try:
                    outcomes.append(job())
                except Exception as error:
                    outcomes.append(error)
        return outcomes
