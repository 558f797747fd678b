import json

import pytest

from blindjury.ledger.events import Spend
from blindjury.review.errors import UsageError
from blindjury.review.report.data import result_data
from blindjury.review.report.formats import render
from support.results import busy, result, tainted


def test_the_json_has_the_published_shape():
    data = json.loads(render(busy(), "json"))
    assert data == result_data(busy())
    assert (data["format"], data["run"], data["verdict"], data["passes"]) == (1, "R-1", "escalated", 3)
    assert data["lenses"][0] == {"name": "security", "because": ["app.py builds SQL"]}
    assert [(file["path"], file["added"], file["removed"], file["skipped"]) for file in data["files"]] == [
        ("app.py", 2, 1, None),
        ("uv.lock", 40, 3, "lock file"),
    ]
    old, confirmed, disputed = data["findings"][:3]
    assert {"id", "lens", "path", "line", "severity", "status", "title", "evidence", "quote"} <= set(confirmed)
    assert (confirmed["votes"], len(confirmed["ballots"]), confirmed["regression"]) == (["a", "b"], 3, True)
    assert (disputed["votes"], disputed["cleared_by"], disputed["carried"]) == (["a"], ["b"], True)
    assert (old["blocking"], old["introduced"], confirmed["blocking"]) == (False, False, True)
    assert data["usage"]["by_role"] == [
        {
            "role": "judge",
            "calls": 12,
            "input_tokens": 17000,
            "cached_tokens": 6000,
            "output_tokens": 700,
            "cost_usd": 0.75,
        }
    ]


def test_one_unknown_price_makes_the_total_unknown():
    spend = (Spend("judge", "a", "priced", calls=1, cost_usd=0.5), Spend("judge", "b", "local", calls=1))
    usage = result_data(result(spend=spend))["usage"]
    assert usage["cost_usd"] is None
    assert [(part["model"], part["cost_usd"]) for part in usage["by_model"]] == [("priced", 0.5), ("local", None)]


def test_json_keeps_text_exactly():
    text = "\\##[x] \x1b é \udce9"
    assert json.loads(render(tainted(text), "json"))["findings"][0]["quote"] == text


def test_no_calls_cost_nothing():
    assert result_data(result(spend=()))["usage"]["cost_usd"] == 0


def test_an_unknown_format_is_refused():
    with pytest.raises(UsageError, match="sarif"):
        render(result(), "xml")
