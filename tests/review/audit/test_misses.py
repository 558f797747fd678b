import pytest

from support.audits import Team, lines

PATH = "src/a b/é.py"


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path / "repo", {PATH: lines()})


def land(team, how="squash", **fields):
    team.branch("topic", {PATH: lines(l3="wrong", l4="wrong too")})
    team.review(**fields)
    return team.merge("topic", how)


def traced(team):
    return [(row["merge"], row["lines"], row["revert"]) for row in team.audit().data["misses"]["fixes"]]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_fix_is_traced_to_the_merge_that_brought_the_lines(team, how):
    merge = land(team, how)
    team.on("11-01").branch("mend")
    team.commit({PATH: lines(l3="right", l4="right too", l20="old line")}, "fix(app): off by one")
    team.merge("mend", how, "Fix the count")
    assert traced(team) == [(merge, {PATH: 2}, False)]


def test_a_fix_that_only_adds_is_traced_to_the_lines_around_it(team):
    merge = land(team)
    team.on_main({PATH: lines(l3="wrong\nguard", l4="wrong too")}, "Fix a crash")
    assert traced(team) == [(merge, {PATH: 1}, False)]


def test_a_revert_names_its_commit(team):
    merge = land(team, "merge")
    team.git("revert", "--no-edit", "-m1", merge)
    assert traced(team) == [(merge, {}, True)]


@pytest.mark.parametrize("subject", ["Add a prefix", "Fix a typo", "Debug output", "Use a fixture"])
def test_other_commits_are_not_misses(team, subject):
    land(team)
    team.on_main({PATH: lines(l3="right")}, subject)
    assert traced(team) == []


@pytest.mark.parametrize("fields", [{"checks_only": True}, {"complete": False}, {"blocking": "a"}])
def test_only_an_approving_review_can_miss(team, fields):
    land(team, **fields)
    team.on_main({PATH: lines(l3="right")}, "Fix it")
    assert (traced(team), team.audit().data["misses"]["share"]) == ([], None)


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_fix_within_the_same_branch_is_no_miss(team, how):
    team.branch("topic", {PATH: lines(l3="wrong")})
    team.commit({PATH: lines(l3="right")}, "Fix it")
    team.review()
    team.merge("topic", how)
    assert traced(team) == []


def test_lines_are_followed_through_shifts_renames_and_indentation(team):
    merge = land(team)
    shifted = "-- new\n++ new\n" + lines(l3="wrong", l4="wrong too")
    team.on_main({PATH: shifted})
    team.on_main({PATH: None, "moved.py": shifted})
    team.on_main({"moved.py": shifted.replace("wrong", "    wrong")})
    team.on_main({"moved.py": "++ new\n" + lines(l3="    wrong", l4="right")}, "Fix it")
    assert traced(team) == [(merge, {"moved.py": 1}, False)]
