"""A repository with a change, and a scripted jury to review it through the installed command."""

import re

import pytest

from .model_server import ModelServer

BEFORE = """def total(items):
    return sum(item.price for item in items)


def average(items):
    if not items:
        return 0
    return total(items) / len(items)
"""
LAST = """

def last(items):
    count = len(items)
    return items[count]
"""
AFTER = BEFORE + LAST
FIXED = AFTER.replace("items[count]", "items[count - 1]")

OFF_BY_ONE = {
    "path": "cart.py",
    "line": 13,
    "quote": "return items[count]",
    "severity": "high",
    "title": "last() indexes one past the end of the list",
    "evidence": "count equals len(items), so items[count] raises IndexError for every list.",
}
CLEAN = {"findings": []}


def report(*findings, **changes):
    """A judge's reply. With no finding given, the off-by-one in AFTER."""
    return {"findings": [{**finding, **changes} for finding in findings or [OFF_BY_ONE]]}


def role(seen):
    if '"rulings"' in seen.text:
        return "rejudge"
    if '{"same": true}' in seen.text:
        return "referee"
    if '"edits"' in seen.text:
        return "fixer"
    return "investigator" if "Examine one place closely" in seen.text else "judge"


def ruling(seen, word):
    ids = dict.fromkeys(re.findall(r"F-[0-9a-f]{12}", seen.text))
    return {"rulings": [{"finding": id, "ruling": word, "evidence": "Followed the scenario."} for id in ids]}


class Jury:
    def __init__(self, repo, server, config):
        self.repo, self.server, self.config = repo, server, config
        self.configure()

    def configure(self, *names, roles="", **options):
        self.config.write_text(self.server.settings(*names, **options) + roles)

    def run(self, *args, says=CLEAN, **options):
        """`says` is a reply, or a function from the request to one."""
        self.server.requests.clear()
        self.server.respond = says if callable(says) else lambda seen: says
        return self.repo.run(*args, "--config", self.config, "--format", "json", **options)

    def review(self, *args, **options):
        return self.run("review", *args, **options)

    def asked(self, wanted):
        return [seen for seen in self.server.requests if role(seen) == wanted]


@pytest.fixture
def jury(repo, tmp_path):
    """On the branch `feature`, which adds last() with its off-by-one."""
    repo.commit({"cart.py": BEFORE})
    repo.branch("feature")
    repo.commit({"cart.py": AFTER})
    with ModelServer() as server:
        yield Jury(repo, server, tmp_path / "jury.toml")
