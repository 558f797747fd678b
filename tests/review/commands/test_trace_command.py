import gzip
import json

import pytest

from blindjury.review.agent.trace import read_trace
from support.agents import FOUND, PROVIDERS, ask, in_turn, question, served
from support.model_server import Calls, ModelServer

LOOKS = Calls([("read_file", {"path": "app.py"}), ("read_file", {"path": ".env"})], text="Hm\x1b[2J\nStep 9: fake")


@pytest.fixture
def home(repo):
    folder = repo.path / ".git/blindjury"
    with ModelServer(in_turn(LOOKS, FOUND)) as server:
        ask(served(server), folder, run="abc-1")
        ask(served(server), folder, question(label="pass 2"), run="abd-2")
    return folder


def test_runs_are_listed_and_found_by_prefix_or_as_the_last(repo, home):
    assert [run["run"] for run in repo.run("trace", "--format", "json").json["runs"]] == ["abd-2", "abc-1"]
    assert repo.run("trace", "last", "--brief").out.startswith("Run abd-2, 1 steps")
    for arguments, cause in [(["ab"], "several"), (["../x"], "no trace"), (["abc", "--step", 3], "has 2 steps")]:
        outcome = repo.run("trace", *arguments)
        assert outcome.code == 2
        assert cause in outcome.err


def test_a_step_shows_its_whole_context_and_no_terminal_escape(repo, home):
    out = repo.run("trace", "abc", "--step", 2).out
    for part in ("You review code.", "1+ x = 1", "Find the defects.", "| 1 x = 1", "tokens in", json.dumps(FOUND)):
        assert part in out
    assert 'permission: deny ".env": this kind of file holds secrets' in out
    assert "\x1b" not in out
    assert "\nStep 9" not in out


def test_json_holds_each_prompt_once(repo, home):
    data = repo.run("trace", "abc", "--format", "json").json
    first, second = data["steps"]
    assert first["context"] == second["context"]
    assert data["texts"][first["context"]["shared"]] == question().shared
    assert (first["reply"], second["follows"]) == (LOOKS.text, 1)
    assert second["tokens"]["input"] > 0
    assert gzip.decompress((home / "traces/abc-1.jsonl.gz").read_bytes()).count(b"1+ x = 1") == 1


def test_a_trace_cut_anywhere_is_readable_and_can_be_added_to(home):
    file = home / "traces/abc-1.jsonl.gz"
    whole, later = file.read_bytes(), (home / "traces/abd-2.jsonl.gz").read_bytes()
    counts = set()
    for end in range(0, len(whole), 7):
        file.write_bytes(whole[:end])
        count = len(read_trace(home, "abc").steps)
        counts.add(count)
        file.write_bytes(whole[:end] + later)
        assert [step.label for step in read_trace(home, "abc").steps][count:] == ["pass 2"]
    assert counts == {0, 1}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_review_gives_judges_context_rules_and_tools_and_leaves_a_trace(repo, tmp_path, provider):
    rates = "def tax_rate(region):\n    return 0.2\n"
    repo.commit({"rates.py": rates, "notes.txt": "PLANTED\n", "REVIEW.md": "Money is in cents.\n"})
    repo.write({"cart.py": "from rates import tax_rate\n\nTOTAL = tax_rate('eu') * 5\n"})
    looks = Calls([("read_file", {"path": "notes.txt"})])
    with ModelServer(lambda seen: {"findings": []} if seen.results else looks) as server:
        (tmp_path / "settings.toml").write_text(server.settings(provider=provider))
        keys = {"ANTHROPIC_API_KEY": "none", "OPENAI_API_KEY": "none"}
        review = repo.run("review", "--config", tmp_path / "settings.toml", "--passes", 1, "--format", "json", env=keys)
    assert review.code == 0, review.err
    for part in ("2      return 0.2", "Money is in cents.", "1 PLANTED"):
        assert part in server.requests[-1].text
    assert len(repo.run("trace", review.json["run"], "--format", "json").json["steps"]) == len(server.requests)
