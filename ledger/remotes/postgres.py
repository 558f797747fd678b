"""Records in one PostgreSQL table, shared by any number of repositories."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..errors import LedgerError
from ..record import DIGEST, MAX_BYTES, digest, version
from .protocol import Listing, RemoteError

if TYPE_CHECKING:
    from psycopg import Connection

_TABLE = """
CREATE TABLE IF NOT EXISTS blindjury_records (
    repository text NOT NULL, id text NOT NULL, version text NOT NULL, content bytea NOT NULL,
    PRIMARY KEY (repository, id))
"""
_READ_ROWS = 200
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('blindjury'), hashtext(%s))"


class Postgres:
    def __init__(self, url: str, repository: str, *, thorough: bool = False) -> None:
        """`thorough` hashes each row when listing, and so sees an edit that left the `version` column alone."""
        try:
            import psycopg
            from psycopg.conninfo import conninfo_to_dict
        except ImportError as error:
            advice = "in a clone of blindjury: pip install '.[postgres]'"
            raise LedgerError(f"syncing to PostgreSQL needs the extra blindjury[postgres]; {advice}") from error
        try:
            self._options: dict[str, Any] = {"connect_timeout": 15, **conninfo_to_dict(url)}
        except (psycopg.Error, UnicodeError):
            # libpq's message would quote the URL, password and all.
            raise LedgerError("the PostgreSQL URL is malformed; write it as postgresql://USER@HOST/DATABASE") from None
        self.repository = repository
        place = "/".join(str(self._options.get(name, "")) for name in ("host", "dbname"))
        self.name = f"PostgreSQL {place}" + (f" ({repository})" if repository else "")
        self._thorough = thorough
        self._connection: Connection[Any] | None = None
        self._versions: dict[str, str] = {}

    @property
    def key(self) -> str:
        place = [self._options.get(name) for name in ("host", "port", "dbname", "service")]
        return digest(ascii([*place, self.repository]).encode())[:16]

    def repositories(self) -> list[str]:
        with self._session() as connection:
            if not _has_table(connection):
                return []
            return [name for (name,) in connection.execute("SELECT DISTINCT repository FROM blindjury_records")]

    def fetch(self, mark: str) -> Listing:
        with self._session() as connection:
            query = "SELECT id, version FROM blindjury_records WHERE repository = %s"
            rows = connection.execute(query, [self.repository]).fetchall() if _has_table(connection) else []
        self._versions = {record_id: stored for record_id, stored in rows if DIGEST.fullmatch(record_id)}
        if self._thorough:
            return Listing({record_id: version(content) for record_id, content in self.read(self._versions)})
        return Listing(self._versions)

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, bytes]]:
        waiting = list(ids)
        query = (
            "SELECT id, CASE WHEN length(content) <= %s THEN content ELSE '' END FROM blindjury_records"
            " WHERE repository = %s AND id = ANY(%s)"
        )
        for start in range(0, len(waiting), _READ_ROWS):
            with self._session() as connection:
                values = [MAX_BYTES, self.repository, waiting[start : start + _READ_ROWS]]
                rows = connection.execute(query, values, binary=True).fetchall()
            yield from rows

    def write(self, copies: Mapping[str, bytes | None], *, erase: bool) -> str | None:
        with self._session() as connection:
            if not _has_table(connection):
                with connection.transaction():
                    connection.execute(_LOCK, [""])
                    connection.execute(_TABLE)
            with connection.transaction(), connection.cursor() as cursor:
                cursor.execute(_LOCK, [self.repository])
                these = [self.repository, list(copies)]
                cursor.execute(
                    "SELECT id, version FROM blindjury_records WHERE repository = %s AND id = ANY(%s)", these
                )
                if dict(cursor.fetchall()) != {each: self._versions[each] for each in copies if each in self._versions}:
                    return None
                cursor.execute("DELETE FROM blindjury_records WHERE repository = %s AND id = ANY(%s)", these)
                cursor.executemany(
                    "INSERT INTO blindjury_records (repository, id, version, content) VALUES (%s, %s, %s, %s)",
                    [(self.repository, each, version(copy), copy) for each, copy in copies.items() if copy is not None],
                )
            if erase:
                # Frees the old rows. For a role that does not own the table it is a warning, and autovacuum follows.
                connection.execute("VACUUM blindjury_records")
        return ""

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _session(self) -> Iterator[Connection[Any]]:
        import psycopg

        try:
            if self._connection is None:
                # Prepared statements do not survive a pooler in transaction mode.
                self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
            yield self._connection
        except psycopg.Error as error:
            self.close()
            raise RemoteError(f"cannot use {self.name}: {' '.join(str(error).split())[:400]}") from None


def _has_table(connection: Connection[Any]) -> bool:
    """Asked first, so that a role with no right to create tables can read and write."""
    return connection.execute("SELECT to_regclass('blindjury_records') IS NOT NULL").fetchone() == (True,)
