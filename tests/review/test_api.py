import asyncio
import subprocess
import sys

import pytest

from blindjury.review import api
from blindjury.review.report.data import result_data
from support.jury import report
from support.specs import SPEC, verifier


def test_it_gives_the_commands_result_and_prints_nothing(jury, capfd):
    jury.server.respond = lambda seen: report()
    steps = []
    result = api.review(jury.repo.path, config=jury.config, passes=1, progress=steps.append)
    assert capfd.readouterr() == ("", "")
    printed = jury.review("--passes", "1", "--fresh", says=report())
    assert (result.exit_code, result_data(result)["findings"]) == (printed.code, printed.json["findings"])
    assert (result.exit_code, "Judging" in steps) == (1, True)


def test_the_async_forms_run_inside_a_loop_and_the_plain_one_says_so(jury):
    jury.repo.write({"spec.md": SPEC})
    jury.server.respond = verifier()

    async def script():
        with pytest.raises(api.UsageError, match="review_async"):
            api.review(jury.repo.path)
        checked = await api.review_async(jury.repo.path, patch=jury.repo.git("diff", "main") + "\n", no_model=True)
        return checked, await api.verify_async("spec.md", jury.repo.path, config=jury.config)

    checked, verified = asyncio.run(script())
    assert (checked.run.source, [file.path for file in checked.run.files]) == ("patch", ["cart.py"])
    assert [row.verdict for row in verified.rows] == ["met"] * 3


@pytest.mark.parametrize(
    ("choices", "error"),
    [
        ({"lenses": ["securty"]}, api.UsageError),
        ({"passes": 0}, api.UsageError),
        ({"base": "nowhere"}, api.UsageError),
        ({"bsae": "main"}, TypeError),
        ({"lenses": "security"}, TypeError),
    ],
)
def test_mistakes_raise(repo, choices, error):
    with pytest.raises(error):
        api.review(repo.path, **choices)


def test_importing_it_loads_nothing_heavy():
    script = "import sys, blindjury.review.api; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pydantic", "rich", "anthropic", "openai", "asyncio", "sqlite3", "typer"}.isdisjoint(loaded)
