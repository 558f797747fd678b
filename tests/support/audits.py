"""A repository whose commits, merges and reviews happen at scripted times."""

from datetime import UTC, datetime, timedelta
from itertools import count

from blindjury.ledger.audit.findings import Filters
from blindjury.ledger.audit.period import read_quarter
from blindjury.ledger.events import Decision, Finding, Merge, Override, ReviewedFile, Ruling, Run, Spend, Vote
from blindjury.ledger.store import Ledger
from blindjury.review.audit.assemble import assemble
from blindjury.review.audit.request import sources
from blindjury.review.change.freeze import Target, freeze
from support.repos import Repo

DEV, LEAD = "Dev <dev@example.invalid>", "Lead <lead@example.invalid>"
NOW = datetime(2025, 12, 1, tzinfo=UTC)
SEATS = {"a": "model-a", "b": "model-b"}
SPEND = (
    Spend("judge", "a", "model-a", "security", 1, cost_usd=0.1),
    Spend("judge", "a", "model-a", "reliability", 1, cost_usd=0.2),
    Spend("judge", "b", "model-b", "reliability", 1, cost_usd=0.3),
)


def ident(letter):
    return "F-" + letter * 12


def finding(letter, severity="high", status="confirmed", *, lens="reliability", path="app.py", votes=None, **fields):
    votes = (Vote("a"), Vote("b")) if votes is None else votes
    texts = {"title": f"Defect {letter}", "evidence": "It breaks.", "quote": f"{letter} = 1"} | fields
    return Finding(ident(letter), lens, path, 1, severity, status, votes=tuple(votes), **texts)


def lines(**changed):
    """Thirty lines, of which `l3="x"` replaces the third."""
    return "".join(changed.get(f"l{number}", f"line {number}") + "\n" for number in range(1, 31))


class Team:
    """Each step takes a minute, unless `on` sets the clock."""

    def __init__(self, path, files=None):
        self.repo = Repo.create(path)
        self.ledger = Ledger(path / ".git/blindjury/ledger")
        self._runs = count(1)
        self.on("01-01").commit(files or {"app.py": lines()}, "Start")
        self.on("07-01")

    def on(self, day, hour=9):
        self.clock = datetime.fromisoformat(f"2025-{day}T00:00Z") + timedelta(hours=hour)
        return self

    def _tick(self):
        self.clock += timedelta(minutes=1)
        return self.clock - timedelta(minutes=1)

    def git(self, *args):
        at = self._tick().isoformat()
        self.repo.git(*args, env={"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at})
        return self.repo.git("rev-parse", "HEAD")

    def commit(self, files, message="Work"):
        self.repo.write(files)
        self.repo.git("add", "-A")
        return self.git("commit", "-qm", message)

    def branch(self, name, files=None):
        self.repo.git("checkout", "-qb", name, "main")
        return files and self.commit(files)

    def on_main(self, files, message="Other work"):
        self.repo.git("checkout", "-q", "main")
        return self.commit(files, message)

    def merge(self, name, how, message="Land"):
        if how == "rebase":
            self.git("rebase", "-q", "--force-rebase", "main", name)
        self.repo.git("checkout", "-q", "main")
        if how == "squash":
            self.git("merge", "--squash", name)
            return self.git("commit", "-qm", message)
        return self.git("merge", "--no-ff" if how == "merge" else "--ff-only", "--no-edit", name)

    def forget_reflog(self):
        self.repo.git("reflog", "expire", "--expire=all", "--all")

    def record(self, *events):
        self.ledger.append(events, self._tick())

    def run(self, change, *events, **fields):
        blocking = tuple(ident(letter) for letter in fields.pop("blocking", ""))
        verdict = "escalated" if blocking or not fields.get("complete", True) else "approved"
        usual = {"authors": (DEV,)} | ({} if fields.get("checks_only") else {"seats": SEATS, "spend": SPEND})
        run = Run(f"R-{next(self._runs)}", change, self.clock.isoformat(), verdict, blocking=blocking, **usual | fields)
        self.record(run, *events)
        return run

    def review(self, *events, target=None, **fields):
        change = freeze(target or Target(), self.repo.path)
        files = tuple(
            ReviewedFile(
                file.path,
                file.added,
                file.removed,
                file.skipped,
                change.new.digest(file.path),
                file.old_path if file.status == "renamed" else None,
            )
            for file in change.files
        )
        frozen = {name: getattr(change, name) for name in ("source", "branch", "base", "head", "tree", "authors")}
        return self.run(change.key, *events, **frozen | {"files": files} | fields)

    def audit(self, quarter="2025Q3", **filters):
        with sources(self.repo.path, None, None, everywhere=False) as (records, clone):
            return assemble(records, read_quarter(quarter), Filters(**filters), clone, NOW)

    def merges(self):
        """Every merge's row, oldest first."""
        merges = self.audit().data["merges"]
        return sorted((row for outcome in merges["outcomes"] for row in merges[outcome]), key=lambda row: row["at"])


def scripted_quarter(path):
    """Six merges and seven findings in 2025 Q3, with a little before and after. Returns the team and its merges."""
    team, merged = Team(path), {}
    team.on("05-10").run("pr:1", finding("1"), finding("2", "low", "suspect", votes=[Vote("a")]), blocking="1")
    team.on("05-10", 19).run("pr:1", Ruling(ident("1"), "fixed", "mended", by=DEV))

    # Blocked, fixed with proof, reviewed again and merged. A suspect stays.
    team.on("07-01", 8).branch("login", {"login.py": "a = 1\nb = 1\nlimit = 10\n"})
    both = [Vote("a", severity="critical"), Vote("b", severity="critical")]
    grave = finding("a", "critical", lens="security", path="login.py", votes=both)
    team.on("07-01").review(grave, finding("b", "high", "suspect", path="login.py", votes=[Vote("a")]), blocking="a")
    team.commit({"login.py": "a = 2\nb = 1\nlimit = 10\n"})
    team.on("07-01", 13).review(Ruling(ident("a"), "fixed", "mended", by="model-f", proven=True))
    merged["login"] = team.merge("login", "merge")
    team.on("07-02").record(Decision(ident("2"), "dismiss", DEV, "an old worry"))

    # Squashed with its blocker open, which is fixed after the quarter.
    team.on("07-10", 8).branch("pay", {"pay.py": "c = 1\n"})
    investigated = finding("c", path="pay.py", votes=[Vote("b"), Vote("c", role="investigator")])
    spend = (*SPEND, Spend("investigator", "c", "model-c", "reliability", 1, cost_usd=0.4))
    team.on("07-10").review(investigated, blocking="c", spend=spend)
    merged["pay"] = team.merge("pay", "squash")

    # Its author dismisses the blocker, a lead waives another finding to the quarter's last day, and it is rebased.
    team.on("07-20").branch("mail", {"src/mail.py": "d = 1\ne = 1\n"})
    team.commit({"src/queue.py": "f = 1\nkeep = 1\n"})
    team.review(
        finding("d", lens="resilience", path="src/mail.py"),
        finding("e", "medium", path="src/mail.py", votes=[Vote("a", lens="reliability"), Vote("b", lens="resilience")]),
        finding("f", "low", "disputed", path="src/queue.py", votes=[Vote("b"), Vote("a", "cleared")]),
        blocking="d",
    )
    team.record(Decision(ident("d"), "dismiss", DEV, "the caller retries"))
    team.record(Decision(ident("e"), "waive", LEAD, "after the launch", "2025-09-30"))
    merged["mail"] = team.merge("mail", "rebase")

    team.on("08-01").branch("tool", {"tool.py": "0 = 1\n"})
    hit = finding("0", "low", lens="security", path="tool.py", votes=[Vote("check:S602", role="check")])
    team.review(hit, checks_only=True)
    merged["tool"] = team.merge("tool", "fast-forward")

    head = team.on("08-10").branch("stock", {"stock.py": "stock = 1\n"})
    team.review(target=Target(head=head, key="pr:5"), complete=False, reasons=("Judge b failed",))
    team.record(Override("pr:5", head, "@lead", "the provider is down"))
    merged["stock"] = team.merge("stock", "squash", "Count stock (#5)")
    team.record(Merge("pr:5", head, merged["stock"], "@lead", ("@dev",)))

    merged["direct"] = team.on("08-15").on_main({"src/queue.py": "keep = 1\n", "tool.py": None})
    team.on("08-20").run("branch:tool", Ruling(ident("0"), "obsolete", "its code is gone"), checks_only=True)

    merged["fix"] = team.on("10-05").on_main({"login.py": "a = 2\nb = 1\nlimit = 11\n"}, "Fix the login limit")
    team.on("10-10").run("branch:pay", Ruling(ident("c"), "fixed", "mended", by=LEAD))
    return team, merged
