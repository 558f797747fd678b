"""What sync asks of a back end. A back end moves bytes; it never judges them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from ..errors import LedgerError


class RemoteError(LedgerError):
    """The remote is out of reach, or refused. Nothing local is lost."""


@dataclass(frozen=True, slots=True)
class Listing:
    versions: Mapping[str, str]  # record id -> the version of the remote's copy
    mark: str = ""  # this point in the remote's history
    rewritten: bool = False  # the history no longer passes through the mark that was given


class Remote(Protocol):
    @property
    def name(self) -> str:
        """For people. It holds no credentials."""

    @property
    def key(self) -> str:
        """A file name that no other remote has."""

    def fetch(self, mark: str) -> Listing:
        """What is there now. `read` and `write` refer to the latest listing."""

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, bytes]]: ...

    def write(self, copies: Mapping[str, bytes | None], *, erase: bool) -> str | None:
        """Store these (None deletes), all or nothing, and return the new mark; None if another writer came first.

        With `erase`, keep no earlier copy of anything.
        """

    def close(self) -> None: ...
