import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from blindjury.ledger import index
from blindjury.ledger.errors import LedgerError
from blindjury.ledger.events import Decision, Finding, Judgment, Merge, Run, Vote
from blindjury.ledger.origin import name_of
from blindjury.ledger.store import Ledger, Query
from blindjury.ledger.verify import verify
from support.ledgers import A, B, C, finding, forge, ledger_of, run
from support.repos import PROJECT

AWKWARD = st.text(
    st.characters(exclude_categories=()) | st.sampled_from("\"'*()-:^%_\\\0\n\udcff"), max_size=12
).filter(lambda text: not any("\ud800" <= character < "\udc00" for character in text))


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / "ledger") as made:
        yield made


def ids(standings):
    return [each.finding.id for each in standings]


def reopened(ledger):
    ledger.close()
    return ledger


@given(text=AWKWARD)
@example(text=":\r:")
def test_any_text_is_kept_and_can_be_searched_for(ledger, text):
    seen = finding(f"F-{random.Random(ascii(text)).getrandbits(48):012x}", path=text, title=text, votes=(Vote(text),))
    ledger.append([run(change=text), seen, Judgment(text, text)])
    assert ledger.find(seen.id).finding == seen
    assert seen.id in ids(ledger.standings(text, [text]))
    assert ledger.judgments([text])[text][0].payload == text
    assert (seen.id in ids(ledger.search(text))) or not text.replace("\0", " ").strip()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("src/app.py", [A]),
        ("skipping totals", [A]),
        ("len(items) - 1", [A]),
        ("total OR nothing", []),
        ("NOT", [B]),
        ("!=", [B]),
        ("seudonym", [B]),
        ("溢出", [B]),
        ("legacy caller", [B]),
        ("F-bbbbbbbbbbbb", [B]),
        ("%", []),
        ("", []),
    ],
)
def test_search(ledger, text, found):
    other = finding(B, path="b.go", title="Pseudonym is not set", evidence="缓冲区溢出了", quote="a != b")
    ledger.append([run(), finding(), other])
    ledger.append([Decision(B, "dismiss", "Dev", "only the legacy caller")])
    assert ids(ledger.search(text)) == found


def test_find_takes_any_unique_prefix(ledger):
    ledger.append([run(), finding("F-fa0000000000"), finding("F-fb0000000000")])
    assert {ledger.find(typed).finding.id for typed in ("F-fa", "fa", "f-FA0", " F-fa0000000000 ")} == {
        "F-fa0000000000"
    }
    for typed, message in (("F-f", "several findings: F-fa0+, F-fb0+"), ("F-1", "no finding"), ("%", "no finding")):
        with pytest.raises(LedgerError, match=message):
            ledger.find(typed)


def test_entries_runs_and_judgments_come_in_order(ledger):
    first, second, merge = run("one"), run("two"), Merge("one", "h", "c", "Dev")
    ledger.append([first, finding(), Judgment("k", "old")], at="2020-01-01")
    ledger.append([second, finding(B), Judgment("k", "new")], at="2020-02-01")
    ledger.append([merge], at="2020-03-01")
    assert (ledger.runs(), ledger.runs("one"), ledger.runs(limit=1)) == ([second, first], [first], [second])
    assert [(each.event.id, each.run) for each in ledger.entries(Finding)] == [(A, first), (B, second)]
    assert [each.event.id for each in ledger.entries(Finding, "two")] == [B]
    assert [(each.event, each.run) for each in ledger.entries(Merge, "one")] == [(merge, None)]
    assert [each.event for each in ledger.entries(Run, since="2020-01-01", until="2020-02-01")] == [first]
    assert ids(ledger.standings(since="2020-02-01")) == [B]
    assert ledger.judgments(["k", "other"]) == {"k": [Judgment("k", "new"), Judgment("k", "old")]}


@pytest.mark.parametrize(
    "events", [[], [finding(), run()], [finding(severity="dire")], [finding(line=2**70)], [run(seconds=float("nan"))]]
)
def test_what_could_not_be_read_back_is_not_written(ledger, events):
    with pytest.raises(LedgerError):
        ledger.append(events)
    assert ledger.versions() == {}


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a database" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:40_000]),
        lambda path: path.write_bytes(path.read_bytes()[:20_000].ljust(path.stat().st_size, b"\xff")),
        lambda path: path.write_bytes(path.read_bytes().replace(b"total skips", b"total skids")),
    ],
)
def test_a_damaged_index_rebuilds_itself(ledger, harm):
    ledger.append([run(), finding()])
    before = ledger.standings()
    harm(reopened(ledger).folder / "index.sqlite")
    assert ledger.standings() == ledger.search("total") == before
    assert ledger.problems() == []


def test_a_stale_index_catches_up_by_reading_only_what_is_new(ledger, tmp_path, monkeypatch):
    ledger.append([run(), finding()])
    with Ledger(tmp_path / "other") as other:
        new = other.append([run(), finding(B)])
    shutil.copytree(other.folder / "records", ledger.folder / "records", dirs_exist_ok=True)
    parsed, parse = [], index.parse
    monkeypatch.setattr(index, "parse", lambda id, content: parsed.append(id) or parse(id, content))
    assert sorted(ids(reopened(ledger).standings())) == sorted(ids(reopened(ledger).standings())) == [A, B]
    assert parsed == [new]


def test_an_open_ledger_sees_others_write_and_rebuild(ledger):
    ledger.append([run(), finding()])
    with Ledger(ledger.folder) as other:
        other.rebuild()
        other.append([run(), finding(B)])
    assert ledger.count(Query()) == 2


@pytest.mark.parametrize(
    ("edit", "still_listed"),
    [
        (lambda content: content.replace(b'"confirmed"', b'"dismissed"'), False),
        (lambda content: content[:100], False),
        (lambda content: b"", False),
        (lambda content: b"[" * 100_000, False),
        (lambda content: content.replace(b"skips", b"keeps"), True),
        (lambda content: content.replace(b"src/app.py", b"src/other.py"), True),
        (lambda content: content[: content.rindex(b'{"salt"')], True),
        (lambda content: content + b'{"salt":"","data":{}}\n', True),
    ],
)
def test_an_edited_record_is_reported_and_not_believed(ledger, edit, still_listed):
    record = ledger.append([run(), finding()])
    ledger.append([run(), finding(B)])
    ledger.files.path(record).write_bytes(edit(ledger.files.read(record)))
    (problem,) = reopened(ledger).problems()
    assert problem.startswith(f"record {record[:12]} is damaged")
    assert verify(ledger).problems == [problem]
    assert (A in ids(ledger.standings())) == still_listed
    assert ledger.search("keeps") == ledger.search("other.py") == []


def test_text_passed_off_as_withheld_is_damage(ledger):
    record = ledger.append([run(), finding()])
    *kept, text = ledger.files.read(record).splitlines()
    ledger.files.path(record).write_bytes(b"\n".join([*kept, b'{"absent":"%b"}\n' % sha256(text).hexdigest().encode()]))
    assert "text was taken out" in verify(ledger).problems[0]


@pytest.mark.parametrize(("which", "evidence_lost"), [(0, ["index.sqlite", "journal"]), (1, ["index.sqlite"]), (1, [])])
def test_a_missing_record_is_reported(ledger, which, evidence_lost):
    records = [ledger.append([run(), finding(id)]) for id in (A, B)]
    content = ledger.files.read(records[which])
    ledger.close()
    for path in (ledger.files.path(records[which]), *(ledger.folder / name for name in evidence_lost)):
        path.unlink()
    assert ledger.problems() == verify(ledger).problems == [f"record {records[which][:12]} is missing"]
    ledger.put([(records[which], content)])
    assert ledger.problems() == []


SEEN = {"id": C, "lens": "x", "line": 1, "severity": "low", "status": "suspect"}


@pytest.mark.parametrize(
    ("events", "header", "message", "listed"),
    [
        ([{"type": "finding", "data": SEEN | {"mood": 1}}], {}, "field finding.mood", [C]),
        ([{"type": "omen", "data": {}}, {"type": "finding", "data": SEEN}], {}, "event omen", [C]),
        ([{"type": "finding", "data": SEEN}], {"signed": "x"}, "header field signed", [C]),
        ([{"type": "finding", "data": SEEN | {"status": "deferred"}}], {}, "'deferred'", []),
        ([{"type": "finding", "data": SEEN}], {"format": 2}, "format 2.*upgrade", []),
        ([{"type": "finding", "data": SEEN | {"line": "one"}}], {}, "damaged.*line", []),
        ([{"type": "finding", "data": SEEN | {"line": 10**30}}], {}, "damaged.*line", []),
        ([{"type": "finding", "data": SEEN | {"votes": [7]}}], {}, "damaged.*votes", []),
        ([{"type": "finding", "data": SEEN | {"status": []}}], {}, "damaged.*status", []),
        ([{"type": "finding", "data": []}], {}, "damaged", []),
        ([{"type": "finding", "data": SEEN}], {"at": "noon"}, "damaged", []),
        ([{"type": "finding", "data": SEEN}], {"parents": ["../x"]}, "damaged", []),
        ([{"type": "finding", "data": SEEN}], {"clock": 10**30}, "damaged", []),
    ],
)
def test_strange_records_are_reported_and_kept(ledger, events, header, message, listed):
    record, content = forge(events, **header)
    ledger.put([(record, content)])
    (problem,) = ledger.problems()
    assert re.search(message, problem)
    assert ids(ledger.standings()) == listed
    assert ledger.files.read(record) == content


def test_the_highest_clock_does_not_stop_writing(ledger):
    ledger.put([forge([{"type": "finding", "data": SEEN}], clock=2**53 - 1, at="2020-01-01T00:00:00Z")])
    ledger.append([Decision(C, "dismiss", "Dev", "no")])
    assert (ledger.find(C).finding.status, ledger.problems()) == ("dismissed", [])


WRITER = """
import sys
from pathlib import Path
from support.ledgers import Ledger, finding, run
ledger = Ledger(Path(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
for number in range(int(sys.argv[3])):
    print(ledger.append([run(), finding(f"F-{sys.argv[2]}{number:011x}")]), flush=True)
"""


def start_writers(ledger, count, appends):
    env = os.environ | {"PYTHONPATH": str(PROJECT / "tests")}
    commands = ([sys.executable, "-c", WRITER, ledger.folder, str(n), str(appends)] for n in range(count))
    writers = [subprocess.Popen(each, env=env, stdin=-1, stdout=-1, text=True) for each in commands]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * count
    for writer in writers:
        writer.stdin.close()
    return writers


def test_four_processes_on_a_new_ledger(ledger):
    writers = start_writers(ledger, 4, 5)
    written = [line.strip() for writer in writers for line in writer.stdout]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert (sorted(ledger.versions()), ledger.count(Query())) == (sorted(written), 20)


def test_writers_killed_at_any_moment_lose_nothing_acknowledged(ledger):
    writers, written, rng = start_writers(ledger, 6, 10_000), set(), random.Random(1)
    for writer in writers:
        time.sleep(rng.uniform(0.02, 0.15))
        writer.send_signal(signal.SIGKILL)
    for writer in writers:
        written.update(writer.stdout.read().split())
        writer.wait()
    written.add(ledger.append([run(), finding()]))
    indexed = ledger.standings()
    assert written <= ledger.versions().keys()
    assert verify(ledger).problems == []
    assert ledger.standings() == indexed


def test_threads_share_a_ledger(ledger):
    with ThreadPoolExecutor(4) as pool:
        records = list(pool.map(lambda n: ledger.append([run(), finding(f"F-{n:012x}")]), range(12)))
    assert sorted(ledger.versions()) == sorted(records)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LedgerError, match=r"cannot use the ledger in .*file"):
        Ledger(tmp_path / "file" / "ledger").standings()


@pytest.mark.parametrize(
    "url",
    [
        "https://example.invalid/Team/app.git",
        "https://user:pass" + "word@example.invalid:8443/team/app/?key=1",
        "git@example.invalid:team/app.git",
        "ssh://git@example.invalid:22/team/app",
    ],
)
def test_records_name_their_repository_however_it_is_reached(repo, url):
    repo.git("remote", "add", "origin", url)
    with ledger_of(repo) as ledger:
        ledger.append([run(), finding()])
        assert ledger.find(A).repository == name_of(url) == "example.invalid/team/app"
