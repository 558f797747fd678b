import json
import sys
import threading

import pytest

from support.agents import PROVIDERS
from support.jury import AFTER, BEFORE, CLEAN, FIXED, OFF_BY_ONE, report, role
from support.model_server import Calls, Status
from support.repos import Repo

LABEL = {"path": "cart.py", "line": 13, "lens": "reliability", "text": "Zanzibar: items[count] raises IndexError."}
FLAWED = {"id": "case-kumquat", "before": {"cart.py": BEFORE}, "after": {"cart.py": AFTER}, "expected": [LABEL]}
TWIN = {"id": "case-persimmon", "before": {"cart.py": BEFORE}, "after": {"cart.py": FIXED}, "expected": []}
NOISE = {**OFF_BY_ONE, "line": 12, "quote": "count = len(items)", "title": "A needless variable", "evidence": "Inline."}


def write(file, *cases):
    file.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return file


@pytest.fixture
def cases(tmp_path):
    return write(tmp_path / "cases.jsonl", FLAWED, TWIN)


def sharp(seen):
    return report() if "return items[count]" in seen.text else CLEAN


def values(row):
    return [row[name]["value"] for name in ("precision", "recall", "false_alarms")]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_each_judge_and_the_panel_are_scored_and_no_judge_sees_a_label(jury, cases):
    def says(seen):
        noisy = seen.model == "b" and role(seen) == "judge"
        return {"findings": sharp(seen)["findings"] + [NOISE] * noisy}

    outcome = jury.run("eval", cases, says=says)
    data = outcome.json
    assert outcome.code == 0
    assert values(data["panel"]["confirmed"]) == values(data["judges"]["a"]) == [1, 1, 0]
    assert values(data["panel"]["with suspects"]) == values(data["judges"]["b"]) == [1 / 3, 1, 1]
    assert values(data["lenses"]["confirmed"]["reliability"]) == [1, 1, 0]
    assert [(alarm["status"], alarm["why"]) for alarm in data["false_alarms"]] == [
        ("suspect", "unlabelled"),
        ("suspect", "clean change"),
    ]
    assert data["total"]["calls"] == len(jury.server.requests)
    sent = json.dumps([seen.body for seen in jury.server.requests])
    assert not [word for word in ("kumquat", "persimmon", "Zanzibar") if word in sent]


def test_replies_are_reused_and_traced_but_no_finding_is_kept(jury, cases):
    first = jury.run("eval", cases, says=sharp).json
    again = jury.run("eval", cases).json
    assert not jury.server.requests
    assert again["panel"] == first["panel"] and again["total"]["reused"] == first["total"]["calls"]
    assert "items[count]" in jury.repo.run("trace", first["outcomes"][0]["run"], "--format", "json").out

    blind = jury.run("eval", cases, "--fresh").json
    assert [(miss["case"], miss["line"]) for miss in blind["misses"]] == [("case-kumquat", 13)]
    assert not (jury.repo.path / ".git/blindjury/ledger").exists()
    assert jury.review().code == 0 and jury.server.requests


PROGRAM = f"""import json, sys
asked = sys.stdin.read()
look = {{"tool_calls": [{{"name": "read_file", "arguments": {{"path": "limits.txt"}}}}]}}
verdict = {report()!r} if "return items[count]" in asked else {CLEAN!r}
print(json.dumps(verdict if "at most nine" in asked else look))
"""


@pytest.mark.parametrize("provider", [*PROVIDERS, "command"])
def test_every_back_end_is_scored_with_its_tools_and_traces(jury, tmp_path, provider):
    def says(seen):
        return (
            sharp(seen) if "at most nine" in "".join(seen.results) else Calls([("read_file", {"path": "limits.txt"})])
        )

    if provider == "command":
        (tmp_path / "judge.py").write_text(PROGRAM)
        words = json.dumps([sys.executable, "-S", str(tmp_path / "judge.py")])
        jury.config.write_text(f'[models.a]\nprovider = "command"\ncommand = {words}\n[roles]\njudges = ["a"]\n')
    else:
        jury.configure(provider=provider)
    aside = {"limits.txt": "at most nine\n"}
    both = ({**case, "before": case["before"] | aside, "after": case["after"] | aside} for case in (FLAWED, TWIN))
    keys = {"ANTHROPIC_API_KEY": "none", "OPENAI_API_KEY": "none"}

    outcome = jury.run("eval", write(tmp_path / "cases.jsonl", *both), "--passes", 1, says=says, env=keys)

    assert (outcome.code, values(outcome.json["panel"]["confirmed"])) == (0, [1, 1, 0])
    assert outcome.json["total"]["calls"] == 8  # two cases and two seats, each with a look and an answer
    assert "at most nine" in jury.repo.run("trace", outcome.json["outcomes"][0]["run"]).out


def test_cases_run_at_once(jury, cases):
    both = {True: threading.Event(), False: threading.Event()}

    def says(seen):
        flawed = "return items[count]" in seen.text
        both[flawed].set()
        return CLEAN if both[not flawed].wait(60) else Status(400)

    assert jury.run("eval", cases, "--jobs", 2, says=says).code == 0


def test_an_incomplete_review_is_not_a_clean_result(jury, cases, tmp_path):
    outcome = jury.run("eval", cases, says=lambda seen: Status(400) if "count - 1" in seen.text else sharp(seen))
    assert outcome.code == 3
    assert [one["case"] for one in outcome.json["incomplete"]] == ["case-persimmon"]
    assert values(outcome.json["panel"]["confirmed"]) == [1, 1, None]
    (tmp_path / "saved.json").write_text(outcome.out)
    shown = jury.repo.run("eval", "--saved", tmp_path / "saved.json")
    assert shown.code == 3 and "INCOMPLETE" in shown.out and "1 of 2 cases scored" in shown.out


def test_the_budget_is_for_all_cases_together(jury, tmp_path):
    priced = jury.config.read_text().replace("base_url", "price = { input = 100, output = 0.001 }\nbase_url")
    jury.config.write_text(priced)
    many = ({**TWIN, "id": f"n{n}", "after": {"cart.py": f"{FIXED}# {n}\n"}} for n in range(20))
    file = write(tmp_path / "many.jsonl", *many)
    whole = jury.run("eval", file, "--passes", 1).json["total"]["cost_usd"]
    capped = jury.run("eval", file, "--passes", 1, "--fresh", "--jobs", 2, "--budget", whole * 0.7)
    assert capped.code == 3
    assert 0 < capped.json["total"]["cost_usd"] <= whole * 0.7


def test_two_settings_are_compared_live_or_saved_and_new_labels_rescore(jury, cases, tmp_path):
    other = tmp_path / "other.toml"
    other.write_text(jury.server.settings("c", "d"))
    data = jury.run("eval", cases, "--against", other, says=lambda s: sharp(s) if s.model in "ab" else CLEAN).json
    assert data["difference"]["panel"]["confirmed"]["recall"]["value"] == 1

    ours, theirs = sorted(
        (jury.repo.path / ".git/blindjury/eval/results").iterdir(), key=lambda f: "other" in f.read_text()[:40]
    )
    jury.server.requests.clear()
    assert jury.repo.run("eval", "--saved", ours, "--against", theirs, "--format", "json").json == data
    assert "+100 [+100, +100]" in jury.repo.run("eval", "--saved", ours, "--against", theirs).out
    write(cases, {**FLAWED, "expected": []}, TWIN)
    assert values(jury.repo.run("eval", "--saved", ours, "--format", "json").json["panel"]["confirmed"]) == [
        0,
        None,
        0.5,
    ]
    assert not jury.server.requests


def test_a_clone_gives_context_and_the_two_dot_diff_and_is_left_alone(jury, tmp_path):
    clone = Repo.create(tmp_path / "clones/acme+shop/repo")
    clone.commit({"cart.py": BEFORE, "AGENTS.md": "Prices are in groats.\n"})
    base = clone.commit({"only_in_base.py": "LIMIT = 1\n"})
    clone.git("checkout", "-q", "HEAD~1")
    head = clone.commit({"cart.py": AFTER})
    (tmp_path / "one.diff").write_text(clone.git("diff", base, head) + "\n")
    case = {"id": "pr", "repo": "acme/shop", "base": base, "head": head, "diff_file": "one.diff", "expected": [LABEL]}
    file, before = write(tmp_path / "prs.jsonl", case), contents(clone.path)

    for flags, patches in ((("--clones", tmp_path / "clones"), 0), ((), 1)):
        data = jury.run("eval", file, *flags, says=sharp).json
        assert (values(data["panel"]["confirmed"]), data["as_patches"]) == ([1, 1, None], patches)
        text = jury.server.requests[0].text
        assert "only_in_base.py" in text and ("groats" in text) == (not patches)
    assert contents(clone.path) == before


def test_a_bad_last_case_costs_nothing(jury, tmp_path):
    lost = {"id": "lost", "repo": "acme/shop", "base": "a", "head": "b", "diff_file": "gone.diff", "expected": []}
    file = write(tmp_path / "bad.jsonl", FLAWED, lost)
    for flags, message in (((), "gone.diff is not a file"), (("--clones", tmp_path), "no clone of acme/shop")):
        outcome = jury.run("eval", file, *flags)
        assert outcome.code == 2 and "case lost: " in outcome.err and message in outcome.err
        assert not jury.server.requests


def test_the_starter_set_is_the_default_and_needs_a_judge_or_no_model(repo):
    assert "no judge is seated" in repo.run("eval").err
    data = repo.run("eval", "--no-model", "--case", "security/ticket-order*", "--format", "json").json
    assert values(data["panel"]["confirmed"]) == values(data["judges"]["the checks"]) == [1, 1, 0]


def test_labels_cannot_drive_the_terminal(repo, tmp_path):
    case = {**FLAWED, "id": "a\x1b[2J", "expected": [{**LABEL, "text": "[bold]\x1b[31mred"}]}
    outcome = repo.run("eval", write(tmp_path / "odd.jsonl", case), "--no-model")
    assert "[bold]" in outcome.out and "\x1b" not in outcome.out + outcome.err


def test_a_run_and_a_dismissal_become_cases(jury, tmp_path):
    file = tmp_path / "own.jsonl"
    result = jury.review(says=report(OFF_BY_ONE, NOISE)).json
    noise = next(finding["id"] for finding in result["findings"] if finding["line"] == 12)
    assert "not dismissed" in jury.repo.run("eval", file, "--add-dismissed", noise).err
    assert jury.repo.run("triage", noise, "dismiss", "--reason", "It reads well.").code == 0
    for _ in range(2):
        assert jury.repo.run("eval", file, "--add-trace", result["run"], "--add-dismissed", noise).code == 0
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    assert [([c["line"] for c in row["expected"]], [c["line"] for c in row["rejected"]]) for row in rows] == [
        ([13], [12]),
        ([], [12]),
    ]

    data = jury.run("eval", file, says=report(OFF_BY_ONE, NOISE)).json
    assert values(data["panel"]["confirmed"]) == [1 / 3, 1, None] and data["as_patches"] == 0
    jury.repo = Repo.create(tmp_path / "elsewhere")
    assert jury.run("eval", file).json["as_patches"] == 2


def test_a_patch_review_becomes_a_case_given_its_diff(jury, tmp_path):
    file, patch = tmp_path / "own.jsonl", tmp_path / "change.diff"
    patch.write_text(jury.repo.git("diff", "main") + "\n")
    jury.review("--patch", patch, says=report())
    assert "--patch FILE" in jury.repo.run("eval", file, "--add-trace", "last").err
    jury.repo.run("eval", file, "--add-trace", "last", "--patch", patch)
    assert values(jury.run("eval", file, says=sharp).json["panel"]["confirmed"]) == [1, 1, None]


def test_bug_fixes_are_reversed_without_their_tests_or_notes(jury, tmp_path):
    repo, file = jury.repo, tmp_path / "own.jsonl"
    giveaway = "from cart import last\n\n\ndef test_quince():\n    assert last([1]) == 1\n"
    fix = repo.commit(
        {"cart.py": FIXED, "tests/test_cart.py": giveaway, "CHANGELOG.md": "quince\n"}, "Fix quince crash"
    )
    repo.commit({"cart.py": FIXED + "# the end\n"}, "Fix a typo")
    repo.commit({"more.py": "x = 1\n"}, "Add a prefix")
    added = repo.run("eval", file, "--add-history", 5, "--format", "json").json
    assert [(case["base"], case["paths"]) for case in added] == [(fix, ["cart.py"])]
    assert values(jury.run("eval", file, says=sharp).json["panel"]["confirmed"]) == [1, 1, None]
    assert not [seen for seen in jury.server.requests if "quince" in seen.text]
