import pytest

from blindjury.ledger.events import Decision, Merge, Override, Ruling
from blindjury.review.change.freeze import Target
from support.audits import LEAD, Team, finding, ident, lines

KINDS = ["merge", "squash", "rebase"]


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path / "repo")


def outcomes(team):
    return [(row["outcome"], row["match"]) for row in team.merges()]


def two_commits(team):
    team.branch("topic", {"app.py": lines(l3="mine")})
    return team.commit({"new.py": "x = 1\n"})


@pytest.mark.parametrize(("how", "match"), [("merge", "head"), ("squash", "tree"), ("rebase", "tree"), ("ff", "head")])
@pytest.mark.parametrize("reflog", [True, False])
def test_every_kind_of_merge_is_one_reviewed_merge(team, how, match, reflog):
    two_commits(team)
    team.review()
    team.merge("topic", how)
    if not reflog:
        team.forget_reflog()
    assert outcomes(team) == [("reviewed", match)]


@pytest.mark.parametrize("how", ["squash", "rebase"])
@pytest.mark.parametrize(
    ("other", "match"), [({"other.py": "y\n"}, "content"), ({"app.py": lines(l25="theirs")}, "changed lines")]
)
def test_a_base_that_moved(team, how, other, match):
    two_commits(team)
    team.review()
    team.on_main(other)
    team.merge("topic", how)
    team.forget_reflog()
    assert outcomes(team) == [("unreviewed", None), ("reviewed", match)]
    assert team.merges()[1]["inferred"]


def test_when_the_reviewed_content_is_gone_only_line_counts_are_left(team):
    two_commits(team)
    team.review()
    team.on_main({"app.py": lines(l25="theirs")})
    team.merge("topic", "squash")
    team.repo.git("branch", "-D", "topic")
    team.forget_reflog()
    team.repo.git("gc", "-q", "--prune=now")
    assert outcomes(team)[1] == ("reviewed", "line counts")


@pytest.mark.parametrize("how", [*KINDS, "ff"])
def test_a_commit_after_the_last_review_is_unreviewed(team, how):
    two_commits(team)
    run = team.review(finding("a"), blocking="a")
    team.commit({"app.py": lines(l3="slipped in")})
    team.merge("topic", how)
    [row] = team.merges()
    assert (row["outcome"], row["changed_after_review"], row["run"]) == ("unreviewed", True, run.id)
    assert row["blocking"] == [ident("a")]


def test_an_edit_of_the_same_size_does_not_hide_behind_a_moved_base(team):
    two_commits(team)
    team.review()
    team.commit({"app.py": lines(l3="slipped in")})
    team.on_main({"app.py": lines(l25="theirs")})
    team.merge("topic", "squash")
    assert outcomes(team) == [("unreviewed", None)] * 2


@pytest.mark.parametrize("how", KINDS)
def test_uncommitted_work_counts_when_it_is_what_landed(team, how):
    team.branch("topic")
    team.repo.write({"app.py": lines(l3="mine"), "scratch.py": "a = 1\n"})
    team.review(finding("a", path="scratch.py"), blocking="a")
    team.commit({"scratch.py": None})
    team.merge("topic", how)
    [row] = team.merges()
    assert (row["outcome"], row["match"], row["blocking"]) == ("reviewed", "content", [])


def test_uncommitted_work_does_not_vouch_for_the_commit_under_it(team):
    team.branch("topic", {"app.py": lines(l3="broken")})
    team.repo.write({"app.py": lines(l3="mended")})
    team.review()
    team.repo.git("restore", ".")
    team.merge("topic", "merge")
    assert outcomes(team) == [("unreviewed", None)]


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_a_review_of_the_last_commit_alone_does_not_cover_the_branch(team, how):
    team.branch("topic", {"app.py": lines(l3="one")})
    team.commit({"app.py": lines(l3="one", l9="two")})
    team.review(target=Target(base="HEAD~1"))
    team.merge("topic", how)
    assert outcomes(team) == [("unreviewed", None)]


def test_a_long_lived_branch_is_reviewed_from_where_it_was_last_merged(team):
    team.branch("stable", {"app.py": lines(l3="first")})
    team.merge("stable", "merge")
    team.on_main({"app.py": lines(l3="first", l9="theirs")})
    team.repo.git("checkout", "-q", "stable")
    team.commit({"app.py": lines(l3="first", l9="mine")})
    team.review()
    team.repo.git("checkout", "-q", "main")
    team.git("merge", "--no-edit", "-Xtheirs", "stable")
    assert outcomes(team) == [("unreviewed", None), ("unreviewed", None), ("reviewed", "head")]


def test_a_hook_that_reviewed_every_commit_covers_the_branch_at_its_weakest(team):
    team.branch("topic")
    for content, checks_only in ((lines(l3="one"), True), (lines(l3="one", l9="two"), False)):
        team.repo.write({"app.py": content})
        team.repo.git("add", "-A")
        team.review(target=Target(staged=True), checks_only=checks_only)
        team.commit({})
    team.merge("topic", "squash")
    assert outcomes(team) == [("checks_only", "steps")]


def test_renames_deletions_and_odd_names(tmp_path):
    team = Team(tmp_path / "repo", {"app.py": lines(), "old.py": "gone\n"})
    team.branch("topic", {"app.py": None, "new näme.py": lines(), "old.py": None, ":(glob)*": "x\n"})
    team.review()
    team.on_main({"other.py": "y\n"})
    team.merge("topic", "squash")
    assert outcomes(team)[1] == ("reviewed", "content")


def test_a_revert_to_reviewed_content_is_not_itself_reviewed(team):
    team.branch("topic", {"app.py": lines(l3="mine")})
    team.review()
    team.merge("topic", "squash")
    team.on_main({"app.py": lines(l3="theirs")})
    team.git("revert", "--no-edit", "HEAD")
    assert [row["outcome"] for row in team.merges()] == ["reviewed", "unreviewed", "unreviewed"]


@pytest.mark.parametrize("how", KINDS)
def test_a_review_after_the_merge_comes_too_late(team, how):
    base, head = team.repo.git("rev-parse", "main"), team.branch("topic", {"app.py": lines(l3="mine")})
    team.merge("topic", how)
    team.review(target=Target(base=base, head=head))
    assert outcomes(team) == [("unreviewed", None)]


def test_a_later_checks_only_run_does_not_undo_a_full_review(team):
    two_commits(team)
    full = team.review()
    team.review(checks_only=True)
    team.review(kind="verify", complete=False)
    team.merge("topic", "merge")
    assert [(row["outcome"], row["run"]) for row in team.merges()] == [("reviewed", full.id)]


def test_a_blocker_mended_on_the_branch_did_not_land(team):
    team.branch("topic", {"app.py": lines(l3="broken")})
    team.review(finding("a"), blocking="a")
    team.commit({"app.py": lines(l3="mended")})
    team.review(Ruling(ident("a"), "fixed", "mended"))
    team.merge("topic", "ff")
    team.forget_reflog()
    assert [row["blocking"] for row in team.merges()] == [[]]


@pytest.mark.parametrize("how", ["squash", "ff"])
def test_only_decisions_before_the_merge_count(team, how):
    two_commits(team)
    team.review(finding("a"), finding("b"), finding("c"), finding("d", status="suspect"), finding("e"), blocking="abce")
    team.record(Decision(ident("a"), "dismiss", LEAD, "no"))
    team.record(Decision(ident("c"), "waive", LEAD, "for a day", "2025-07-02"))
    team.record(Decision(ident("d"), "confirm", LEAD, "yes"))
    team.record(Decision(ident("e"), "waive", LEAD, "for a while", "2025-07-03"))
    team.on("07-03").merge("topic", how)
    team.record(Decision(ident("b"), "dismiss", LEAD, "afterwards"))
    assert team.merges()[0]["blocking"] == [ident(letter) for letter in "bcd"]


def test_a_fast_forward_of_unknown_time_gets_the_benefit_of_the_doubt(team):
    two_commits(team)
    team.review(finding("a"), finding("b"), blocking="ab")
    team.record(Decision(ident("a"), "dismiss", LEAD, "no"))
    team.merge("topic", "ff")
    team.on_main({"other.py": "y\n"})
    team.record(Decision(ident("b"), "dismiss", LEAD, "afterwards"))
    team.forget_reflog()
    row = team.merges()[0]
    assert (row["blocking"], row["time_known"]) == ([ident("b")], False)


@pytest.mark.parametrize("how", KINDS)
def test_a_recorded_merge_is_counted_once(team, how):
    head = two_commits(team)
    team.review(finding("a"), target=Target(head=head, key="pr:7"), blocking="a")
    merge = Merge("pr:7", head, team.merge("topic", how), "@lead", ("@dev",), (ident("a"),))
    team.record(merge)
    team.record(merge)
    assert [(row["outcome"], row["by"], row["blocking"]) for row in team.merges()] == [
        ("reviewed", "@lead", [ident("a")])
    ]


def test_recorded_merges_need_no_history(team):
    team.on("01-05").run("pr:1", head="1" * 40)
    team.on("07-05").run("pr:2", head="2" * 40)
    team.record(Override("pr:3", "3" * 40, "@lead", "a fork"))
    for number, head in ((1, "1"), (2, "9"), (3, "3"), (4, "4")):
        team.record(Merge(f"pr:{number}", head * 40, f"{number}a" * 20, "@lead"))
    assert [(row["outcome"], row["changed_after_review"]) for row in team.merges()] == [
        ("reviewed", False),
        ("unreviewed", True),
        ("incomplete", False),
        ("unreviewed", False),
    ]


def test_one_old_date_does_not_hide_the_history_behind_it(team):
    team.on_main({"one.py": "1\n"})
    team.on("01-02").on_main({"two.py": "2\n"})
    team.on("07-09").on_main({"three.py": "3\n"})
    assert [row["day"] for row in team.merges()] == ["2025-07-01", "2025-07-09"]


def test_local_merges_count_while_the_remote_lags(team):
    team.repo.git("update-ref", "refs/remotes/origin/main", "main")
    team.on_main({"one.py": "1\n"})
    assert len(team.merges()) == 1


def test_commits_on_the_default_branch_can_be_reviewed_before_the_push(team):
    base = team.repo.git("rev-parse", "main")
    team.branch("topic", {"app.py": lines(l3="mine")})
    team.review(finding("a"), blocking="a")
    team.merge("topic", "squash")
    team.on_main({"one.py": "1\n"})
    team.on_main({"two.py": "2\n"})
    team.review(target=Target(base=base))
    late = team.on_main({"three.py": "3\n"})
    team.on_main({"four.py": "4\n"})
    team.review(target=Target(base=f"{late}~1", head=late))
    assert [(row["outcome"], row["blocking"]) for row in team.merges()] == [
        ("reviewed", [ident("a")]),
        ("reviewed", []),
        ("unreviewed", []),
        ("unreviewed", []),
    ]
