"""A lock between processes and threads. The system releases it when its holder dies."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform == "win32":
    import errno
    import msvcrt

    def _take(descriptor: int) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # its way of saying "still held after ten seconds"
                    raise
else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)


class Lock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._threads = threading.RLock()
        self._held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Its holder may take it again."""
        with self._threads:
            if self._held:
                yield
                return
            self._path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                _take(descriptor)
                self._held = True
                yield
            finally:
                self._held = False
                os.close(descriptor)
