import gzip
import json

import pytest

from blindjury.ledger.events import Decision, FixAttempt, Move, Ruling, Vote
from blindjury.ledger.listing import standing_data
from blindjury.review.report.data import finding_data
from support.ledger_remotes import SharedBranch
from support.ledgers import A, B, C, files_holding, finding, ledger_of, run
from support.repos import blindjury


@pytest.fixture
def ledger(repo):
    with ledger_of(repo) as made:
        made.append([run(), finding(A), finding(B, "suspect", lens="security", severity="low", path="lib/b.go")])
        made.append([run("pr:7", complete=False), finding(C, path="src2/c.py", title="Leaked-value is logged")])
        made.append([Decision(C, "dismiss", "Dev", "a debug build")])
        yield made


def listed(repo, *words):
    return [each["id"] for each in repo.run("ledger", *words, "--format", "json").json["findings"]]


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        ("list", [A, B, C]),
        ("list --status open", [A, B]),
        ("list --status suspect --status dismissed", [B, C]),
        ("list --lens security", [B]),
        ("list --severity high --path src/", [A]),
        ("list --path *.py", [A, C]),
        ("list --change 7", [C]),
        ("list --change topic --severity low", [B]),
        ("search debug build", [C]),
        ("search src/app.py", [A]),
        ('search -x"(', []),
    ],
)
def test_filters(repo, ledger, words, ids):
    assert listed(repo, *words.split()) == ids


def test_filters_that_would_quietly_match_nothing(repo, ledger):
    folder = repo.path.resolve() / "lib"
    assert listed(repo, "list", "--path", folder) == [B]
    assert repo.run("audit", "--path", folder, "--format", "json").json["filters"]["path"] == ["lib"]
    assert "no run is of a change named topci" in repo.run("ledger", "list", "--change", "topci").err


def test_json_has_the_review_s_shape_and_follows_changes(repo, ledger):
    expected = {key: value for key, value in finding_data(finding()).items() if key != "ballots"}
    assert repo.run("ledger", "list", "--format", "json").json["findings"][0].items() >= expected.items()
    ledger.append([Decision(A, "dismiss", "Dev", "no")])
    assert listed(repo, "list") == [B, C, A]
    assert repo.run("ledger", "list", "--format", "json").json["findings"][2]["status"] == "dismissed"


@pytest.mark.parametrize(("until", "status"), [("2020-01-01", "confirmed"), ("2999-01-01", "waived"), (None, "waived")])
def test_json_from_the_index_knows_when_a_waiver_has_run_out(repo, ledger, until, status):
    ledger.append([Decision(A, "waive", "Dev", "later", until)])
    listed = repo.run("ledger", "list", "--path", "src", "--format", "json").json["findings"]
    assert listed == [standing_data(ledger.find(A))]
    assert listed[0]["status"] == status


def test_a_long_list_says_what_it_left_out(repo, ledger):
    ledger.append([run(), *(finding(f"F-{number:012x}") for number in range(300))])
    outcome = repo.run("ledger", "list")
    assert (len(outcome.out.splitlines()), "50 of 303" in outcome.err) == (50, True)
    assert len(listed(repo, "list")) == 303
    assert repo.run("ledger", "list", "--limit", "2", "--format", "json").json["total"] == 303


def test_listing_imports_nothing_heavy(repo, ledger):
    imports = repo.run("ledger", "list", "--format", "json", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "sqlite3" in modules
    assert not modules & {"blindjury.review.settings.schema", "rich", "anthropic", "openai", "psycopg"}


def test_an_empty_ledger_outside_a_repository(tmp_path):
    assert blindjury("ledger", "list", "--format", "json", cwd=tmp_path).json["findings"] == []
    assert blindjury("ledger", "list", "--config", "absent.toml", cwd=tmp_path).code == 2


def test_show_tells_the_whole_story_as_text(repo, ledger):
    hostile = "[bold]\x1b[2J\udcff"
    votes = (Vote("judge-x", "fixed", "rejudge", evidence="the range is right now"),)
    ledger.append([run(), finding(title=hostile, path=hostile), Move(A, "src/sum.py", 4)])
    ledger.append([run(), FixAttempt(A, 1, "verified", "one line", "fixer-y"), Ruling(A, "fixed", "gone", votes)])
    ledger.append([Decision(A, "reopen", "Dev", "it is back")])
    text = repo.run("ledger", "show", "F-a").out
    told = ["Seen at src/app.py:9", "a reported it", "Moved to src/sum.py:4", "fixer-y", "judge-x", "Reopened by Dev"]
    assert [text.index(words) for words in told] == sorted(text.index(words) for words in told)
    assert text.count(" of branch:topic") == 3  # a heading for each run, however many events it has
    for printed in (text, repo.run("ledger", "list").out):
        assert "[bold]\\x1b[2J\\udcff" in printed
    story = repo.run("ledger", "show", "F-a", "--format", "json").json["story"]
    assert [event["type"] for event in story] == ["finding", "finding", "move", "fix_attempt", "ruling", "decision"]


def test_runs(repo, ledger):
    assert [each["change"] for each in repo.run("ledger", "runs", "--format", "json").json["runs"]] == [
        "pr:7",
        "branch:topic",
    ]
    outcome = repo.run("ledger", "runs", "--limit", "1")
    assert ("incomplete" in outcome.out, "1 of 2 runs" in outcome.err) == (True, True)


def test_every_reading_command_reports_damage(repo, ledger):
    assert repo.run("ledger", "verify").code == 0
    record = ledger.story(C)[-1].record
    ledger.files.path(record).write_bytes(ledger.files.read(record).replace(b"dismiss", b"confirm"))
    for words in ("ledger list", "ledger search total", "ledger show F-a", "ledger runs", "triage"):
        assert f"record {record[:12]} is damaged" in repo.run(*words.split()).err
    outcome = repo.run("ledger", "verify", "--format", "json")
    assert (outcome.code, outcome.json["ok"]) == (1, False)


@pytest.mark.parametrize(
    "saved", [b"Leaked-value", "Leaked-value\r\n".encode("utf-8-sig"), "Leaked-value\n".encode("utf-16")]
)
def test_purge_cleans_the_stores_and_the_remote(repo, ledger, tmp_path, saved):
    origin = SharedBranch.create(tmp_path / "origin.git")
    repo.git("remote", "add", "origin", origin.address)
    assert repo.run("ledger", "sync", "--format", "json").json["sent"] == 3
    home = ".git/blindjury"
    reply = json.dumps({"text": json.dumps({"title": "Leaked-value"})})
    stores = {"replies/a.json": reply, "replies/b.json": "{}", "traces/r.jsonl.gz": gzip.compress(reply.encode())}
    repo.write({f"{home}/{name}": content for name, content in stores.items()})

    outcome = repo.run("ledger", "purge", "-", "--reason", "a password", stdin=saved)
    assert (outcome.code, "Leaked" in outcome.out + outcome.err) == (0, False)
    assert [name for name in stores if (repo.path / home / name).exists()] == ["replies/b.json"]
    assert files_holding(repo.path, "Leaked-value") == []
    assert b"Leaked-value" not in origin.everything()
    assert "a password" in repo.run("ledger", "verify").out


def test_a_purge_that_cannot_reach_the_remote_says_so_and_finishes_later(repo, ledger, tmp_path):
    origin = SharedBranch.create(tmp_path / "origin.git")
    repo.git("remote", "add", "origin", origin.address)
    repo.run("ledger", "sync")
    (tmp_path / "origin.git").rename(tmp_path / "away")
    outcome = repo.run("ledger", "purge", "Leaked-value", "--reason", "a password")
    assert (outcome.code, "Not purged everywhere" in outcome.out) == (1, True)
    assert repo.run("ledger", "sync").code == 2
    (tmp_path / "away").rename(tmp_path / "origin.git")
    assert repo.run("ledger", "sync").code == 0
    assert b"Leaked-value" not in origin.everything()
