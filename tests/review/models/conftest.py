import pytest

from blindjury.review.models import health


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(health, "FIRST_DELAY", 0.002)
