import pytest

from blindjury.ledger.store import Ledger
from support.ledger_remotes import SharedBranch, SharedDatabase
from support.postgres import postgres_server


@pytest.fixture(scope="module")
def new_database():
    with postgres_server() as make:
        yield make


@pytest.fixture(params=["branch", "postgres"])
def shared(request, tmp_path):
    if request.param == "branch":
        return SharedBranch.create(tmp_path / "remote.git")
    return SharedDatabase(request.getfixturevalue("new_database")())


@pytest.fixture
def clones(tmp_path):
    made = [Ledger(tmp_path / name) for name in ("one", "two", "three")]
    yield made
    for ledger in made:
        ledger.close()
