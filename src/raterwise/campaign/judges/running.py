"""`Campaign.run`: ask, call the raters on threads, and tell what they say.

Only the calling thread touches the campaign. It saves the replies that have come before it asks
for more work, and never holds more assignments than may be in flight. So a kill, or a call that
costs more than was reserved for it, can reach no further than those.
"""

import inspect
import math
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rich import progress as bars
from rich.console import Console

from raterwise import progress
from raterwise.campaign.domain import amount, whole
from raterwise.campaign.judges.calls import UNREACHABLE, Call, Reply, Side
from raterwise.campaign.judges.judge import Judge
from raterwise.campaign.judges.pace import Pace, may_pass, retry_after, status_of
from raterwise.campaign.roster import Id
from raterwise.errors import InputError, count, examples

if TYPE_CHECKING:
    from raterwise.campaign.campaign import Campaign

Rater = Judge | Callable[[Call], object]

MOST_IN_FLIGHT = 1000
"""The size of the SDK's pool of connections."""
HOPELESS = 20
"""After this many failures with no answer among them, the fault is the rater's, not the items'."""
_TRIES, _TRIES_IF_IT_MAY_PASS = 2, 6
_PATIENCE_UNSEEN = 3.0
"""A server that has never replied is more likely at another address than about to come back."""
_REDRAW = 0.5


@dataclass(eq=False)
class _Job:
    call: Call
    started: float = 0.0
    failures: int = 0


@dataclass
class _Lane:
    """One rater's part of a run."""

    rate: Callable[[Call], object]
    price: float
    pace: Pace = field(default_factory=Pace)
    waiting: deque[_Job] = field(default_factory=deque)
    in_flight: int = 0
    failed: list[tuple[Call, BaseException]] = field(default_factory=list)
    """Calls that failed since the last reply. The next one shows that their items were at fault."""
    answers: int = 0
    problems: Counter[str] = field(default_factory=Counter)
    """Why the other calls gave no answer."""

    @property
    def hopeless(self) -> bool:
        return not self.answers and self.problems.total() >= HOPELESS


def run(
    campaign: "Campaign", raters: Mapping[Any, Rater], concurrency: int, patience: float, bar: bool
) -> None:
    whole(concurrency, "concurrency", 1, MOST_IN_FLIGHT)
    if not (isinstance(raters, Mapping) and raters):
        raise InputError('give run a mapping from rater to judge or function, such as {"ana": f}')
    with ExitStack() as stack:
        prices = dict(campaign.spend().select("rater", "price").rows())
        lanes = {}
        for name, rater in raters.items():
            if name not in prices:
                raise InputError(
                    f"{examples([name])} is not among the campaign's raters "
                    f"({examples(prices, 8)}): add them first"
                )
            if isinstance(rater, Judge):
                _check_price(rater, name, prices[name], campaign.status().budget)
                rater = stack.enter_context(rater.connected(campaign.settings, name))
            elif not callable(rater) or inspect.iscoroutinefunction(rater):
                raise InputError(
                    f"rater {examples([name])} must be a Judge or a plain function, not async"
                )
            lanes[name] = _Lane(rater, prices[name])
        stack.callback(_warn_of_problems, lanes)
        show = stack.enter_context(_showing_progress(campaign, bar))
        _Run(campaign, lanes, concurrency, amount(patience, "patience"), show).to_the_end()


def _check_price(judge: Judge, name: Id, price: float, budget: float | None) -> None:
    if judge.input_price is not None and budget is not None and price > budget:
        raise InputError(
            f"judge {examples([name])} is listed at {price:g} a call, which a budget of {budget:g} "
            "never covers: create the campaign with a first guess in costs= or --price"
        )


@dataclass
class _Run:
    campaign: "Campaign"
    lanes: dict[Id, _Lane]
    concurrency: int
    patience: float
    show: Callable[[str], None]
    flying: dict[Future[object], _Job] = field(default_factory=dict)
    held: set[tuple[Any, Id]] = field(default_factory=set)
    """The assignments that are waiting, in flight or failed."""
    error: BaseException | None = None

    def to_the_end(self) -> None:
        self._release()
        try:
            while self.error is None and (self._ask() or self._give_up_failed()):
                self._start()
                self._collect()
        finally:  # Also on Ctrl+C: what is in flight will be paid for, so it is worth the wait.
            while self.flying:
                self._collect(stopping=True)
            self._release()
        if self.error is not None:
            raise self.error

    def _release(self) -> None:
        """Give back what these raters hold, so that the budget decides on it afresh."""
        with self.campaign.batch():
            for item, rater in self.campaign.pending():
                if rater in self.lanes:
                    self.campaign.release(item, rater)

    def _ask(self) -> int:
        """Fill the free places, and say how many are taken.

        A rater who is made to wait stays on offer: a rate limit must not change whom we ask.
        """
        taken = len(self.flying) + sum(len(lane.waiting) for lane in self.lanes.values())
        offered = [name for name, lane in self.lanes.items() if not lane.hopeless]
        with self.campaign.batch():
            for item, rater in self.campaign.ask(self.concurrency - taken, offered):
                if (item, rater) in self.held:  # Its lease ran out while we had it.
                    continue
                self.lanes[rater].waiting.append(_Job(Call(item, rater, self._sides(item))))
                self.held.add((item, rater))
                taken += 1
        return taken

    def _sides(self, item: Any) -> dict[str, Side]:
        campaign = self.campaign
        return {
            name: Side(id, campaign.content(id), campaign.columns(id), campaign.shown(id))
            for name, id in campaign.settings.domain.sides(item).items()
        }

    def _start(self) -> None:
        now = time.monotonic()
        for lane in self.lanes.values():
            while lane.waiting and now >= lane.pace.resume and lane.in_flight < lane.pace.window:
                job = lane.waiting.popleft()
                job.started = now
                self.flying[_on_a_thread(lane.rate, job.call)] = job
                lane.in_flight += 1

    def _collect(self, stopping: bool = False) -> None:
        """Wait for a reply or for the end of a pause, and save all that has come in one write."""
        now = time.monotonic()
        paused = {name: lane.pace.resume - now for name, lane in self.lanes.items()}
        paused = {name: seconds for name, seconds in paused.items() if seconds > 0}
        doing = f"waiting for {examples(paused)}" if paused else f"{len(self.flying)} in flight"
        self.show(f"stopping, {len(self.flying)} in flight" if stopping else doing)
        if not self.flying:
            time.sleep(min(_REDRAW, min(paused.values(), default=0)))
            return
        done, _ = wait(self.flying, min([_REDRAW, *paused.values()]), FIRST_COMPLETED)
        jobs = {future: job for future, job in self.flying.items() if future in done}
        with self.campaign.batch():
            for future, job in jobs.items():
                lane = self.lanes[job.call.rater]
                if (error := future.exception()) is None:
                    self._save(lane, job.call, future.result())
                else:
                    self._retry(lane, job, error)
        for future, job in jobs.items():  # Only now, so that an interrupted write is made again.
            del self.flying[future]
            self.lanes[job.call.rater].in_flight -= 1

    def _save(self, lane: _Lane, call: Call, given: object) -> None:
        lane.pace.answered()
        self._skip_failed(lane)
        self.held.discard((call.item, call.rater))
        label, cost, probability, problem = given if isinstance(given, Reply) else Reply(given)
        cost = lane.price if cost is None else cost  # With a cost, a late answer counts too.
        if label is not None:
            try:
                self.campaign.tell(call.item, call.rater, label, cost, probability)
                lane.answers += 1
                return
            except InputError as refusal:
                problem = str(refusal)
        self._skip(lane, call, cost, problem)

    def _skip(self, lane: _Lane, call: Call, cost: float | None, problem: str) -> None:
        lane.problems[problem] += 1
        with suppress(InputError):  # Someone else has answered it, or blocked the rater.
            self.campaign.skip(call.item, call.rater, cost=cost)

    def _retry(self, lane: _Lane, job: _Job, error: BaseException) -> None:
        status, now, pace = status_of(error), time.monotonic(), lane.pace
        stop = not isinstance(error, Exception)
        if may_pass(status):
            pace.refused(job.started, now, lane.in_flight, retry_after(error))
            unseen = status == UNREACHABLE and not lane.answers
            patience = min(self.patience, _PATIENCE_UNSEEN if unseen else math.inf)
            stop = pace.resume - pace.refusing_since > patience
        job.failures += status != 429
        if job.failures < (_TRIES_IF_IT_MAY_PASS if may_pass(status) else _TRIES):
            lane.waiting.append(job)
        else:
            lane.failed.append((job.call, error))
        if stop or len(lane.failed) >= HOPELESS:
            self.error = self.error or error

    def _skip_failed(self, lane: _Lane) -> None:
        while lane.failed:
            call, error = lane.failed.pop()
            self.held.discard((call.item, call.rater))
            # Another library's message may quote a key.
            problem = str(error) if isinstance(error, InputError) else type(error).__name__
            self._skip(lane, call, None, problem)

    def _give_up_failed(self) -> bool:
        """With no other work left, skip the failed calls, and say whether there were any."""
        lanes = [lane for lane in self.lanes.values() if lane.failed]
        for lane in lanes:
            if not lane.answers:
                raise lane.failed[0][1]
            self._skip_failed(lane)
        return bool(lanes)


def _on_a_thread(rate: Callable[[Call], object], call: Call) -> Future[object]:
    """Not in a pool, whose threads would keep the process alive after a second Ctrl+C."""
    future = Future[object]()

    def work() -> None:
        try:
            future.set_result(rate(call))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _warn_of_problems(lanes: Mapping[Id, _Lane]) -> None:
    for name, lane in lanes.items():
        for problem, _ in lane.problems.most_common(1):
            warnings.warn(
                f"rater {examples([name])} gave no usable answer to "
                f"{count(lane.problems.total(), 'call')}{' and was asked no more' * lane.hopeless}"
                f", most often for this reason: {problem}",
                stacklevel=6,
            )


@contextmanager
def _showing_progress(campaign: "Campaign", wanted: bool) -> Iterator[Callable[[str], None]]:
    """A bar in a terminal or a notebook, and the same words for whoever listens."""
    console, drawn = Console(stderr=True), -math.inf
    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(), bars.TimeElapsedColumn(), text
    hidden = not (wanted and (console.is_terminal or console.is_jupyter))

    def show(doing: str) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > _REDRAW:
            drawn, status = time.monotonic(), campaign.status()
            limit = "" if status.budget is None else f" of {status.budget:,g}"
            words = f"{count(status.ratings, 'rating')}, spent {status.spent:,g}{limit}, {doing}"
            bar.update(task, completed=campaign.progress().share, description=words)
            progress.say(words)

    with bars.Progress(
        *columns, console=console, disable=hidden, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield show
