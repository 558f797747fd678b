import json

import jsonschema
import pytest

from blindjury.review.report.formats import render
from support.repos import shared_file
from support.results import busy, finding, result, tainted


def rendered(outcome, format):
    return json.loads(render(outcome, format))


def sarif_results(outcome):
    return rendered(outcome, "sarif")["runs"][0]["results"]


@pytest.mark.parametrize(
    "outcome", [busy(), result(files=()), result(finding(line=0, quote="")), tainted("a b\x1b\udce9 {0} [x](y)")]
)
def test_sarif_is_valid(outcome):
    schema = json.loads(shared_file("data/sarif/sarif-schema-2.1.0.json").read_text())
    jsonschema.validate(rendered(outcome, "sarif"), schema)


def test_sarif_holds_what_is_believed_and_only_what_blocks_is_an_error():
    (run,) = rendered(busy(), "sarif")["runs"]
    assert [(item["properties"]["id"][-1], item["level"]) for item in run["results"]] == [
        ("1", "error"),
        ("2", "error"),
        ("3", "warning"),
    ]
    assert all(run["tool"]["driver"]["rules"][item["ruleIndex"]]["id"] == item["ruleId"] for item in run["results"])


def test_fingerprints_outlive_lines_and_wording():
    first, moved, other = (
        sarif_results(result(found))[0]["partialFingerprints"]
        for found in (finding(), finding(line=90, title="Reworded"), finding(2))
    )
    assert first == moved != other


@pytest.mark.parametrize(
    ("path", "uri"),
    [("src/a b#1?.py", "src/a%20b%231%3F.py"), ("c:é%.py", "c%3A%C3%A9%25.py"), ("caf\udce9.py", "caf%E9.py")],
)
def test_sarif_paths_are_uris(path, uri):
    assert (
        sarif_results(result(finding(path=path)))[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == uri
    )


def test_messages_make_no_links_or_placeholders():
    outcome = result(finding(title="[x](y) {0}"))
    assert sarif_results(outcome)[0]["message"]["text"].startswith(r"\[x\](y) {{0}}")
    assert rendered(outcome, "rdjson")["diagnostics"][0]["message"].startswith(r"\[x\](y) {0}")


def test_codequality():
    issues = rendered(busy(), "codequality")
    assert [issue["severity"] for issue in issues] == ["critical", "critical", "info"]
    assert issues[0]["location"] == {"path": "app.py", "lines": {"begin": 9}}
    assert (issues[0]["check_name"], issues[0]["fingerprint"]) == ("blindjury/security", "F-000000000001")
    assert issues[0]["description"].startswith("SQL is built")


def test_rdjson():
    found = rendered(busy(), "rdjson")["diagnostics"]
    assert [item["severity"] for item in found] == ["ERROR", "ERROR", "WARNING"]
    assert found[0]["location"] == {"path": "app.py", "range": {"start": {"line": 9}}}


def test_an_incomplete_review_never_looks_clean():
    failed = result(complete=False, verdict="escalated", reasons=("judge a timed out",))
    assert rendered(failed, "sarif")["runs"][0]["invocations"][0]["executionSuccessful"] is False
    assert all("judge a timed out" in render(failed, format) for format in ("sarif", "codequality", "rdjson"))
    assert rendered(result(), "codequality") == rendered(result(), "rdjson")["diagnostics"] == []
