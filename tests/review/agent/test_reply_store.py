import asyncio
import os
import threading
import time

import pytest

from blindjury.review.agent.question import Seat
from blindjury.review.models.protocol import ModelError
from support.agents import FINDING, FOUND, PROVIDERS, ask, in_turn, question, served, with_agent
from support.model_server import Calls, ModelServer

READ = Calls([("read_file", {"path": "app.py"})])


def reads_then_answers(seen):
    return FOUND if seen.results else READ


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_interrupted_conversation_goes_on_where_it_stopped(tmp_path, provider):
    reached, released = threading.Event(), threading.Event()

    def respond(seen):
        if seen.results:
            reached.set()
            released.wait()
        return reads_then_answers(seen)

    async def interrupted(agent):
        task = asyncio.create_task(agent.ask(question()))
        await asyncio.to_thread(reached.wait, 60)
        task.cancel()
        await asyncio.wait([task])
        released.set()

    with ModelServer(respond) as server:
        with_agent(served(server, provider), tmp_path, interrupted)
        resumed, again = (ask(served(server, provider), tmp_path) for _ in range(2))
    assert len(server.requests) == 3
    assert server.requests[2].body == server.requests[1].body
    assert (resumed.reused, again.reused) == (False, True)
    assert (again.value, again.read) == ([FINDING], resumed.read)


def test_a_changed_file_misses_from_the_step_that_shows_it(tmp_path):
    with ModelServer(reads_then_answers) as server:
        ask(served(server), tmp_path)
        assert not ask(served(server), tmp_path, files={"app.py": "x = 2\n"}).reused
    assert len(server.requests) == 3


@pytest.mark.parametrize("other", [{"seat": Seat("b", "a")}, {"label": "pass 2"}, {"shared": "y"}, {"brief": "z"}])
def test_one_stored_reply_is_never_two_votes(tmp_path, other):
    with ModelServer() as server:
        ask(served(server), tmp_path)
        assert not ask(served(server), tmp_path, question(**other)).reused
        assert not ask(served(server, effort="low"), tmp_path).reused


def test_fresh_does_not_read_but_writes(tmp_path):
    with ModelServer(in_turn({"findings": []}, FOUND)) as server:
        ask(served(server), tmp_path)
        assert ask(served(server), tmp_path, fresh=True).value == [FINDING]
        assert ask(served(server), tmp_path).value == [FINDING]
    assert len(server.requests) == 2


def test_malformed_replies_are_not_reused_and_the_one_that_mends_them_is(tmp_path):
    with ModelServer(in_turn("Fine.", "Fine.", "Fine.", FOUND)) as server:
        with pytest.raises(ModelError):
            ask(served(server), tmp_path)
        assert not ask(served(server), tmp_path).reused
        assert ask(served(server), tmp_path).reused
    assert len(server.requests) == 4


@pytest.mark.parametrize("damage", [b"", b'{"text": "{', b"[]", b'{"text": 1}'])
def test_a_damaged_entry_is_a_miss(tmp_path, damage):
    with ModelServer() as server:
        ask(served(server), tmp_path)
        next(tmp_path.glob("replies/*.json")).write_bytes(damage)
        assert not ask(served(server), tmp_path).reused


@pytest.mark.parametrize(("days", "kept"), [(29, True), (31, False)])
def test_replies_and_traces_expire_after_30_days(tmp_path, days, kept):
    with ModelServer() as server:
        ask(served(server), tmp_path, run="old")
        for file in tmp_path.glob("*/*"):
            os.utime(file, (time.time() - days * 86_400,) * 2)
        assert ask(served(server), tmp_path, run="new").reused == kept
    assert (tmp_path / "traces/old.jsonl.gz").exists() == kept


def test_a_home_that_cannot_be_written_loses_no_answer(tmp_path, caplog):
    (tmp_path / "home").write_text("a file")
    with ModelServer(in_turn(FOUND)) as server:
        assert ask(served(server), tmp_path / "home").value == [FINDING]
    assert "cannot be resumed" in caplog.text
