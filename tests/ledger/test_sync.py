"""Exchanging records. One suite for both back ends."""

import multiprocessing
import os
import random
import signal
import time
from contextlib import suppress

import pytest

from blindjury.ledger.errors import LedgerError
from blindjury.ledger.events import Decision, FixAttempt, Move, Ruling, Run
from blindjury.ledger.remotes.postgres import Postgres
from blindjury.ledger.store import Ledger
from blindjury.ledger.sync import RemoteError, mirror, sync
from support.ledger_remotes import SharedBranch, shared_at
from support.ledgers import A, B, C, finding, forge, run

SECRET = "correct-" + "horse-battery"


def test_records_travel_once(shared, clones):
    one, two, _ = clones
    one.append([run(), finding(path="caf\udce9.py")])
    two.append([run(), finding(B)])
    reports = [shared.sync(ledger) for ledger in (one, two, one, two)]
    assert [(each.sent, each.received) for each in reports] == [(1, 0), (1, 1), (0, 1), (0, 0)]
    assert one.standings() == two.standings()
    assert two.find(A).finding.path == "caf\udce9.py"
    assert shared.verify(one).problems == []


def test_offline_work_syncs_later(shared, clones, tmp_path):
    one, two, _ = clones
    one.append([run(), finding()])
    nowhere = tmp_path / "nowhere"
    offline = nowhere if isinstance(shared, SharedBranch) else f"postgresql://test@/none?host={nowhere}"
    with pytest.raises(RemoteError, match="nowhere"):
        shared_at(str(offline)).sync(one)
    shared.sync(one)
    shared.sync(two)
    assert two.standings() == one.standings() != []


@pytest.mark.parametrize("seed", range(3))
def test_sync_in_any_order_gives_the_same_state(shared, clones, tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(30):
        ledger, id, at = rng.choice(clones), rng.choice((A, B, C)), f"2020-07-{rng.randint(1, 4):02}"
        lens = "security" if id == C else "reliability"
        event = rng.choice(
            [
                finding(id, rng.choice(("suspect", "disputed", "confirmed")), lens=lens, parent=A if id == B else None),
                finding(id, lens=lens, title=f"Wording {rng.random()}"),
                Ruling(id, rng.choice(("fixed", "obsolete", "confirmed")), "ruled"),
                FixAttempt(id, 1, "not_fixed", "tried", "fixer"),
                Decision(id, rng.choice(("confirm", "dismiss", "waive", "reopen")), "Dev", "decided"),
                Move(id, "moved.py", rng.randint(1, 9)),
            ]
        )
        started = [] if isinstance(event, Decision) else [run(rng.choice("xy"), at, head=rng.choice("12"))]
        ledger.append([*started, event], at=at)
        if rng.random() < 0.25:
            shared.sync(rng.choice(clones), withhold=rng.random() < 0.5)
    for _ in range(2):
        for ledger in rng.sample(clones, 3):
            shared.sync(ledger)
    records = [(id, clones[0].files.read(id)) for id in sorted(clones[0].versions())]
    with Ledger(tmp_path / "shuffled") as shuffled:
        for record in rng.sample(records, len(records)):
            shuffled.put([record])
        clones[0].rebuild()
        states = [(each.versions(), [each.standings(key) for key in (None, "x", "y")]) for each in (*clones, shuffled)]
        assert len(records) == 30
        assert all(state == states[0] for state in states)
        assert shuffled.problems() == []


def write_and_sync(shared, folder, signals):
    os.setpgrp()  # so that a kill takes its git processes too
    with Ledger(folder) as ledger:
        record = ledger.append([run()])
        signals.send("ready")
        signals.recv()
        shared.sync(ledger, deadline=900)
    (folder / "acknowledged").write_text(record)


def test_32_writers_some_killed_lose_and_duplicate_nothing(shared, clones, tmp_path):
    forking, rng = multiprocessing.get_context("fork"), random.Random(1)
    pipes = [forking.Pipe() for _ in range(32)]
    folders = [tmp_path / f"writer{number}" for number in range(32)]
    writers = [forking.Process(target=write_and_sync, args=(shared, folders[n], pipes[n][1])) for n in range(32)]
    for writer in writers:
        writer.start()
    assert all(ours.poll(300) for ours, _ in pipes)
    for ours, _ in pipes:
        ours.send("go")
    for writer in writers[:8]:
        time.sleep(rng.uniform(0, 0.2))
        with suppress(ProcessLookupError):
            os.killpg(writer.pid, signal.SIGKILL)
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers[8:]] == [0] * 24
    acknowledged = {file.read_text() for file in tmp_path.glob("writer*/acknowledged")} - {""}

    reader = clones[0]
    shared.sync(reader)
    assert len(acknowledged) >= 24
    assert acknowledged <= reader.versions().keys()
    for folder in folders[:8]:
        with Ledger(folder) as survivor:
            assert shared.sync(survivor).problems == ()
    shared.sync(reader)
    assert len(reader.runs()) == len({each.id for each in reader.runs()}) == 32
    assert shared.verify(reader).problems == []


def test_a_writer_that_lost_a_race_is_told_so(shared, clones):
    one, two, _ = clones
    record = one.append([run()])
    slow = shared.remote(two)
    slow.fetch("")
    shared.sync(one)
    assert [slow.write({record: b"stale"}, erase=erase) for erase in (False, True)] == [None, None]
    assert b"stale" not in shared.everything()
    slow.close()


def test_a_later_release_s_records_pass_through_whole(shared, clones):
    one, two, _ = clones
    records = [forge([{"type": "omen", "data": {"x": 1}}]), forge([{"type": "run", "data": {}}], format=2)]
    one.put(records)
    assert shared.sync(one, withhold=True).sent == 1
    shared.sync(one)
    assert len(shared.sync(two).problems) == 2
    assert [(id, two.files.read(id)) for id, _ in records] == records


def test_the_mirror_holds_every_repository_apart(new_database, clones, tmp_path):
    url = new_database()
    for ledger, name in zip(clones[:2], ("team/api", "team/web"), strict=True):
        ledger.append([run("pr:1"), finding()])
        if name == "team/web":
            ledger.append([Decision(A, "dismiss", "Dev", "not here")])
        remote = Postgres(url, name)
        assert sync(ledger, remote, withhold_security=False).received == 0
        remote.close()
    for _ in range(2):
        with mirror(url, tmp_path / "mirror") as everything:
            statuses = {each.repository: each.finding.status for each in everything.standings()}
            assert statuses == {"team/api": "confirmed", "team/web": "dismissed"}
            assert sorted(entry.repository for entry in everything.entries(Run)) == ["team/api", "team/web"]
            everything.rebuild()


def test_a_malformed_database_url_is_not_repeated():
    pytest.importorskip("psycopg")
    with pytest.raises(LedgerError) as raised:
        Postgres(f"postgres//user:{SECRET}@host", "app")
    assert SECRET not in str(raised.value)
