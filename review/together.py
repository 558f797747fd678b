"""Tasks that run side by side and fail as one."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any

from .errors import UsageError


async def together(jobs: Iterable[Coroutine[Any, Any, None]]) -> None:
    """The first failure stops the rest. It is raised bare, since a group's message hides the cause."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as errors:
        raise next((one for one in errors.exceptions if isinstance(one, UsageError)), errors.exceptions[0]) from None
