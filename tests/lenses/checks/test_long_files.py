"""The ast-grep rules on a file long enough to get a process of its own."""

import pytest

from blindjury.lenses.checks import run_checks, syntax
from support.sources import fragment, source

FLAWED = 'function f(é) {\n  db.query("SELECT a FROM t WHERE b = " + é);\n}\n'
LONG = FLAWED + "// filler\n" * 6000


@pytest.mark.parametrize("make", [source, fragment])
def test_a_long_file_has_the_hits_of_a_short_one(make):
    short, long = (run_checks([make("a.js", text)]) for text in (FLAWED, LONG))
    assert (long.hits, long.failures) == (short.hits, ())
    assert len(long.hits) == 1


def test_running_out_of_time_is_a_failure_that_spares_other_files(monkeypatch):
    monkeypatch.setattr(syntax, "_SECONDS", 0)
    checked = run_checks([source("long.js", LONG), source("short.js", FLAWED)])
    assert checked.failures == ("the ast-grep rules took over 0 s on long.js",)
    assert [hit.path for hit in checked.hits] == ["short.js"]


def test_a_process_that_fails_is_a_failure(monkeypatch, tmp_path):
    (tmp_path / "ast_grep_py.py").write_text("import os\nos._exit(9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert run_checks([source("a.js", LONG)]).failures == (
        "the ast-grep rules could not run on a.js: they ended with status 9",
    )


def test_nothing_is_imported_from_the_folder_under_review(monkeypatch, tmp_path):
    (tmp_path / "yaml.py").write_text("raise SystemExit('imported')")
    monkeypatch.chdir(tmp_path)
    assert run_checks([source("a.js", LONG)]).failures == ()
