"""How long a model worked on a request, leaving out its wait behind other requests."""

import time
from collections import deque
from collections.abc import Callable


class Queue:
    """The requests at one endpoint. The gateway does not say when one left its queue, so that is worked out here.

    With `width` under way at a time, a request that had to wait started about `width` endings before its own.
    """

    def __init__(self, width: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._width = width
        self._clock = clock
        self._open = 0
        self._endings: deque[float] = deque(maxlen=width)

    def join(self) -> Callable[[], float]:
        """Returns what to call when the request ends, which gives its seconds."""
        joined, waits = self._clock(), self._open >= self._width
        self._open += 1

        def leave() -> float:
            started = max(joined, self._endings[0]) if waits and self._endings else joined
            self._open -= 1
            self._endings.append(self._clock())
            return self._endings[-1] - started

        return leave
