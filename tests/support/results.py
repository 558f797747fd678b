"""Results to report on."""

from dataclasses import replace
from pathlib import Path

from blindjury.ledger.events import Discard, Finding, FixAttempt, LensChoice, ReviewedFile, Run, Spend, Vote
from blindjury.review.result import Result

QUERY = "cursor.execute(f\"SELECT id, name, email, role FROM users WHERE name = '{name}'\")"
PATCH = "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n import db\n-run(name)\n+run(quote(name))\n"


def finding(number=1, **changes):
    usual = Finding(
        id=f"F-{number:012x}",
        lens="security",
        path="app.py",
        line=9,
        severity="high",
        status="confirmed",
        title="SQL is built from the caller's name",
        evidence="The name comes from the request and reaches the query unquoted, so any caller can read every row.",
        quote=QUERY,
        votes=(Vote("a"), Vote("b"), Vote("a", sweep=2)),
        symbol="Users.find",
        excerpt=f"    def find(self, name):\n        {QUERY}\n        return cursor.fetchone()",
        excerpt_line=8,
    )
    return replace(usual, **changes)


def result(*findings, blocking=(), extras=None, **changes):
    run = Run(
        id="R-1",
        change="branch:login",
        started="2026-03-01T10:00:00Z",
        verdict="escalated" if blocking else "approved",
        blocking=tuple(found.id for found in blocking),
        seconds=74.2,
        passes=3,
        panel="two vendors",
        seats={"a": "anthropic:one", "b": "openai:two"},
        lenses=(LensChoice("security", ("app.py builds SQL",)), LensChoice("reliability", ("code changed",))),
        files=(ReviewedFile("app.py", 2, 1), ReviewedFile("uv.lock", 40, 3, skipped="lock file")),
        spend=(
            Spend("judge", "a", "anthropic:one", "security", 6, 9000, 6000, 400, 0.25),
            Spend("judge", "b", "openai:two", "security", 6, 8000, 0, 300, 0.5),
        ),
    )
    return Result(replace(run, **changes), findings, **(extras or {}))


def busy():
    """A result with something in every part of a report."""
    cleared = (Vote("a"), Vote("b", "cleared", evidence="The caller holds the lock."))
    confirmed = finding(1)
    disputed = finding(2, status="disputed", lens="reliability", title="The counter races", votes=cleared, side="old")
    fixes = (
        FixAttempt(confirmed.id, 1, "rejected", "It deletes a test.", "f", PATCH),
        FixAttempt(
            confirmed.id, 2, "not_fixed", "", "f", PATCH, votes=(Vote("b", "not_fixed", evidence="Still open."),)
        ),
        FixAttempt("F-000000000006", 1, "verified", "", "f", PATCH, applied=True, proven=True),
    )
    return result(
        finding(3, severity="critical", introduced=False, title="The old token never expires"),
        confirmed,
        disputed,
        finding(4, status="suspect", severity="medium", title="The retry has no limit", votes=(Vote("b"),)),
        finding(5, status="dismissed", title="A dismissed worry"),
        finding(6, status="fixed", title="The file is left open"),
        blocking=[confirmed, disputed],
        reasons=("1 confirmed and 1 disputed finding at high or above",),
        extras={
            "carried": frozenset({disputed.id}),
            "regressions": frozenset({confirmed.id}),
            "discarded": (Discard("a", "security", "app.py", "Invented", "nothing()", "the quote is nowhere"),),
            "notices": ("Findings were still arriving at the last pass.",),
            "fixes": fixes,
            "patch_file": Path("fixes/R-1.patch"),
        },
    )


def tainted(text):
    """A result in which every field that a model, a diff or a settings file can fill holds the text."""
    votes = (Vote(text, evidence=text), Vote(text + "2", "cleared", evidence=text))
    fields = dict.fromkeys(("path", "title", "evidence", "quote", "excerpt", "symbol", "lens"), text)
    blocking = finding(1, votes=votes, **fields)
    objection = (Vote(text, "not_fixed", evidence=text + "!"),)
    return result(
        blocking,
        finding(2, status="suspect", votes=votes, **fields),
        blocking=[blocking],
        complete=False,
        change=text,
        reasons=(text,),
        seats={text: text + "m"},
        lenses=(LensChoice(text, (text,)),),
        files=(ReviewedFile(text, 1, 1, skipped=text),),
        extras={
            "discarded": (Discard(text, text, text, text, text, text),),
            "notices": (text,),
            "fixes": (FixAttempt(blocking.id, 1, "not_fixed", text, text, f"@@\n+{text}", votes=objection),),
            "patch_file": Path(text),
        },
    )
