import pytest

from support.in_process import InProcessRepo


@pytest.fixture
def repo(repo):
    return InProcessRepo(repo.path)
