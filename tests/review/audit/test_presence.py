from support.audits import Team, finding, lines


def test_code_is_followed_through_renames_and_reformatting(tmp_path):
    team = Team(tmp_path / "repo", {"old.py": lines(l1="a = 1"), "gone.py": "b = 1\n", "logo.png": b"\x89PNG\0"})
    team.run(
        "pr:1",
        finding("a", path="old.py"),
        finding("b", path="gone.py"),
        finding("c", quote="call(one, two)"),
        finding("d", quote="guard()", side="old"),
        finding("e", quote="call(one, two)", side="old"),
        finding("f", quote='KEY = "[secret:1a2b]"'),
        finding("0", quote='TOKEN = "[secret:1a2b]"'),
        finding("3", path="old.py", quote="ine 2"),
        finding("1", quote=""),
        finding("2", path="logo.png"),
    )
    team.commit({"old.py": None, "mid.py": lines(l1="a = 1"), "gone.py": None})
    team.commit({"mid.py": None, "new.py": lines(l1="a = 1")})
    team.commit({"app.py": 'call(\r\n    one,\r\n    two\r\n)\r\nKEY = "value"\r\nTOKEN = read()'.encode("utf-16")})
    present = {row["id"][-1]: row["present_at_head"] for row in team.audit().data["findings"]}
    assert present == {
        **dict.fromkeys("acdf", True),
        **dict.fromkeys("be03", False),
        **dict.fromkeys("12", None),
    }
