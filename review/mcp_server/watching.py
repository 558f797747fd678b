"""Running long work for a client: progress while it lasts, and a clean stop when the client gives up."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import anyio

from ..progress import Progress, Step

T = TypeVar("T")
Report = Callable[[float, float | None, str], Awaitable[None]]

_LOOK_SECONDS = 0.2
_QUIET_LOOKS = 25  # a client may time out a request that says nothing, and one model call can take minutes


class _Tally:
    def __init__(self) -> None:
        self._phase, self._asked, self._ended = "Reading the change", 0, 0

    def __call__(self, event: Step | str) -> None:
        if isinstance(event, str):
            self._phase = event
        elif event.state == "queued":
            self._asked += 1
        else:
            self._ended += 1

    def __str__(self) -> str:
        return self._phase + (f": {self._ended} of {self._asked} questions answered" if self._asked else "")


async def watched(work: Callable[[Progress], Coroutine[Any, Any, T]], report: Report) -> T:
    """Progress counts the reports: it must rise with each, and the number of questions is not known beforehand."""
    tally = _Tally()
    task = asyncio.create_task(work(tally))
    sent, said, quiet = 0, "", 0
    try:
        while True:
            if str(tally) != said or quiet >= _QUIET_LOOKS:
                sent, said, quiet = sent + 1, str(tally), 0
                await report(sent, None, said)
            if task.done():
                return task.result()
            await asyncio.wait([task], timeout=_LOOK_SECONDS)
            quiet += 1
    finally:
        if task.cancel():
            # The SDK cancels every await from now on, and the run has yet to write its record and close its clients.
            with anyio.CancelScope(shield=True):
                await asyncio.wait([task])
