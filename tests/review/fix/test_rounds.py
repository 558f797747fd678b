"""Whatever the models reply, over however many runs: two rounds, and only for what is confirmed."""

import random
import re
import threading
from collections import Counter

import pytest

from blindjury.ledger.events import Finding, FixAttempt
from blindjury.ledger.store import Ledger
from blindjury.review.fix.fixer import Confirmed
from support.fixing import handed, run_fix
from support.jury import BEFORE, OFF_BY_ONE, role, ruling
from support.model_server import Status

# Each line is one lineage: fixes change only the number, so a defect that one brings in stands in the same function.
TITLES = {
    "agreed": "Dividing by zero when the basket is empty",
    "shared": "The socket leaks whenever reading times out",
    "lone": "Passwords are compared in variable time",
    "contested": "The cache is never invalidated after a write",
}
NEW_TITLES = [
    "Negative prices overflow",
    "Unicode names are truncated",
    "A deadlock on shutdown",
    "Rounding drops cents",
]


def claim(name, number, title):
    return {**OFF_BY_ONE, "line": 1, "quote": f"return {name}_step({number})", "title": title, "evidence": title}


class Chaos:
    def __init__(self, seed):
        self.seed, self.lock = seed, threading.Lock()
        self.answered = Counter()  # usable replies of the fixer, by finding
        self.rounds = Counter()  # the same, by lineage
        self.asked = 0

    def __call__(self, seen):
        with self.lock:
            return {"fixer": self.fix, "rejudge": self.rule, "judge": self.judge}.get(role(seen), self.quiet)(seen)

    def quiet(self, seen):
        return {"findings": []}

    def judge(self, seen):
        names = ["agreed", "shared"] + ["lone", "contested"] * (seen.model == "a")
        present = [name for name in names if f"{name}_step(0)" in seen.text]
        cleared = [claim("contested", 0, TITLES["contested"]) | {"line": 0}] * (seen.model == "b")
        return {"findings": [claim(name, 0, TITLES[name]) for name in present], "cleared": cleared}

    def fix(self, seen):
        self.asked += 1
        dice = random.Random(f"{self.seed} {self.asked}")
        assert TITLES["lone"] not in seen.text and TITLES["contested"] not in seen.text
        assert "Only one says so" not in seen.text
        if dice.random() < 0.15:
            return dice.choice([Status(400), "I would rather not.", {"edits": "none"}])
        edits = []
        self.rounds.update({re.search(r"(\w+)_step", code)[1] for code in handed(seen).values()})
        for finding, code in handed(seen).items():
            name = re.search(r"(\w+)_step", code)[1]
            self.answered[finding] += 1
            now = re.search(rf"(?m)^    return ({name}_step\(\d+\))$", seen.text)[1]
            good = (now, f"{name}_step({self.asked})")
            old, new = dice.choice([*[good] * 6, (now, f"{name}_step(0)"), (now, "("), ("absent", "x")])
            owner = dice.choice([finding] * 9 + ["F-000000000000"])
            edits.append({"finding": owner, "path": "cart.py", "old": old, "new": new})
        return {"edits": edits}

    def rule(self, seen):
        (finding,) = handed(seen)
        both, own = (random.Random(f"{self.seed} {self.asked} {finding} {who}") for who in ("", seen.model))
        if own.random() < 0.05:
            return Status(400)
        word = both.choice(["fixed"] * 5 + ["not_fixed", own.choice(["fixed", "not_fixed"])])
        added = re.search(r"\d\+ +return (\w+)_step\((\d+)\)", seen.text)
        findings = [claim(*added.groups(), both.choice(NEW_TITLES))] if added and both.random() < 0.7 else []
        findings += [claim(*added.groups(), "Only one says so")] if added and seen.model == "a" else []
        return ruling(seen, word) | {"findings": findings}


@pytest.mark.parametrize("seed", range(12))
def test_no_replies_get_more_than_two_rounds_or_an_unconfirmed_finding_fixed(jury, seed):
    code = BEFORE + "".join(f"\n\ndef {name}():\n    return {name}_step(0)\n" for name in TITLES)
    jury.repo.commit({"cart.py": code})
    chaos, user = Chaos(seed), random.Random(seed)
    for _ in range(4):
        result = run_fix(jury, chaos, apply=user.random() < 0.7)
        assert result.exit_code != 0  # the contested one blocks, whatever is fixed
        assert not any(finding.parent and finding.id in result.run.blocking for finding in result.findings)
        if user.random() < 0.3:
            jury.repo.write({"cart.py": code})

    ledger = Ledger(jury.repo.path / ".git" / "blindjury" / "ledger")
    findings = {one.finding.id: one.finding for one in ledger.standings()}
    attempts = [entry.event for entry in ledger.entries(FixAttempt)]
    assert chaos.rounds and max(chaos.rounds.values()) <= 2
    assert sum(not attempt.resumed for attempt in attempts) >= chaos.answered.total()
    assert {attempt.round for attempt in attempts} <= {1, 2}
    assert {attempt.finding for attempt in attempts} <= findings.keys()
    for finding in filter(None, map(findings.get, chaos.answered)):  # the rest went with a fix that was taken back
        sightings = [entry.event for entry in ledger.story(finding.id) if isinstance(entry.event, Finding)]
        assert any(seen.status == "confirmed" for seen in sightings)
        if finding.parent:
            assert chaos.answered[finding.id] == 1 and findings[finding.parent].parent is None


@pytest.mark.parametrize("status", ["suspect", "disputed", "fixed", "dismissed", "waived", "obsolete"])
def test_the_fixers_input_cannot_hold_an_unconfirmed_finding(status):
    with pytest.raises(ValueError, match="only confirmed"):
        Confirmed(Finding("F-1", "reliability", "a.py", 1, "high", status, "", "", ""))
