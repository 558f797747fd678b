from blindjury.ledger.events import Decision, Finding, Run
from blindjury.ledger.store import Ledger


def record(repo, action, titles, start=0):
    ids = [f"F-{number:012x}" for number in range(start, start + len(titles))]
    findings = [
        Finding(id, "reliability", "other.py", 1, "high", "suspect", title, "", "x")
        for id, title in zip(ids, titles, strict=True)
    ]
    with Ledger(repo.path / ".git/blindjury/ledger") as ledger:
        ledger.append([Run(f"R-{start}", "branch:old", "2026-01-01T00:00:00Z", "approved"), *findings])
        ledger.append([Decision(id, action, "Dev", "The session sets a default timeout.") for id in ids])


def timeouts(*names):
    return [f"{name}() sends a request without a timeout" for name in names]


def test_repeated_dismissals_become_a_rule_that_a_person_adds_to_the_lens(jury):
    record(jury.repo, "dismiss", [*timeouts("fetch_user", "load_orders"), "The loop skips the last row"])
    assert jury.run("memory", "rules").json["rules"] == []
    record(jury.repo, "dismiss", timeouts("ping"), start=10)
    (proposal,) = jury.run("memory", "rules").json["rules"]
    assert (proposal["kind"], len(proposal["findings"])) == ("dismissed", 3)
    assert (
        '"... sends a request without a timeout". Its reason: The session sets a default timeout.' in proposal["rule"]
    )
    assert not (jury.repo.path / ".blindjury").exists()
    assert "lens rules: 1" in jury.run("memory", "list", "--pending").err

    assert jury.run("memory", "accept", proposal["id"]).json["path"] == ".blindjury/lenses/reliability.md"
    record(jury.repo, "dismiss", timeouts("poll"), start=20)
    assert jury.run("memory", "rules").json["rules"] == []
    jury.repo.write({".git/info/exclude": ".blindjury/\n"})
    jury.review("--lens", "reliability", "--passes", "1")
    assert [proposal["rule"] in seen.text for seen in jury.server.requests] == [True, True]


def test_repeated_confirmations_are_added_to_the_teams_own_lens_in_a_persons_words(jury):
    lens = ".blindjury/lenses/mine.md"
    jury.repo.write({lens: "---\nname: reliability\n---\nOur own brief.\n"})
    record(jury.repo, "confirm", timeouts("fetch_user", "load_orders", "ping"))
    (proposal,) = jury.run("memory", "rules").json["rules"]
    assert proposal["rule"].startswith("Look closely")
    jury.run("memory", "accept", proposal["id"], "--text", "Every request has a timeout.")
    text = (jury.repo.path / lens).read_text()
    assert "Our own brief." in text
    assert text.endswith(f"- Every request has a timeout. ({proposal['id']})\n")
    assert jury.run("memory", "accept", proposal["id"]).code == 2
