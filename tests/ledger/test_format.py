"""tests/data/ledger-v1 was written by the first release. Never regenerate it: every later one must read it."""

import json
import shutil
from hashlib import sha256

import pytest

from blindjury.ledger.codec import KINDS
from blindjury.ledger.events import Spend
from blindjury.ledger.store import Ledger
from blindjury.ledger.verify import verify
from support.repos import PROJECT

FIXTURE = PROJECT / "tests" / "data" / "ledger-v1"
TYPES = "run finding discard move ruling fix_attempt decision merge override judgment note archive purge rewrite"


@pytest.fixture
def ledger(tmp_path):
    with Ledger(shutil.copytree(FIXTURE, tmp_path / "ledger")) as made:
        yield made


def test_the_first_release_s_ledger_opens(ledger):
    found = verify(ledger)
    assert (found.records, found.problems, ledger.problems()) == (9, [], [])
    assert all(list(ledger.entries(KINDS[name])) for name in TYPES.split())
    assert {
        each.finding.id[2]: (each.finding.status, each.finding.title, each.fix_rounds) for each in ledger.standings()
    } == {
        "a": ("fixed", "The total skips the last item", 1),
        "b": ("dismissed", "Logs the address [purged]", 0),
        "c": ("suspect", "Naïve rounding", 0),
        "d": ("waived", "The fix counts twice", 1),
        "e": ("confirmed", "(text withheld)", 0),
    }
    assert ledger.find("F-c").finding.path == "lib/caf\udce9.py"
    assert ledger.runs()[-1].spend == (Spend("judge", "a", "model-a", "reliability", 3, 9000, 6000, 400, 0.02),)


def test_old_and_new_records_can_be_checked_from_the_specification_alone(ledger):
    ledger.append([ledger.runs()[0]])
    purged = {new for event in ledger.purges().values() for new in event.replaced.values()}
    files = list(ledger.folder.glob("records/*/*.jsonl"))
    assert len(files) == 10
    for file in files:
        lines = file.read_bytes().splitlines(keepends=True)
        count = 1 + json.loads(lines[0])["events"]
        assert sha256(b"".join(lines[:count])).hexdigest() == file.stem
        seals = [seal for line in lines[1:count] for seal in json.loads(line)["parts"].values()]
        for seal, line in zip(seals, lines[count:], strict=True):
            assert json.loads(line).get("absent", sha256(line[:-1]).hexdigest()) in {seal, *purged}
