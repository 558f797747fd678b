import pytest

from support.pulls import open_pull


@pytest.fixture
def pull(tmp_path):
    with open_pull(tmp_path) as opened:
        yield opened
