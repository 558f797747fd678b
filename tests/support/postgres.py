"""A PostgreSQL server of the tests' own, on a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest


def _programs():
    on_path = shutil.which("pg_ctl")
    folders = [Path(on_path).parent] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    return next((folder for folder in reversed(folders) if (folder / "initdb").exists()), None)


@contextmanager
def postgres_server():
    """Yields a function that makes a new database and gives its URL. Skips where PostgreSQL is not installed."""
    psycopg = pytest.importorskip("psycopg")
    programs = _programs()
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    # The server refuses to run as root, and a socket's path must be short: pytest's own folders will not do.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pg", dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def control(program, *args):
            command = [programs / program, "-D", f"{folder}/data", *args]
            subprocess.run(command, user=user, cwd=folder, env={"LC_ALL": "C"}, check=True, capture_output=True)

        def new_database():
            name = f"ledger_{uuid.uuid4().hex}"
            with psycopg.connect(host=folder, port=5432, user="test", dbname="postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"postgresql://test@/{name}?host={folder}&port=5432"

        control("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")
        options = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off"
        control("pg_ctl", "-w", "-l", f"{folder}/log", "-o", options, "start")
        try:
            yield new_database
        finally:
            control("pg_ctl", "-m", "immediate", "stop")
