from dataclasses import astuple

import pytest

from support.in_process import InProcessRepo


@pytest.fixture
def here(repo):
    repo.commit({"a.py": "x = 1\n"})
    return InProcessRepo(repo.path)


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("--format json ledger list", "findings"),
        ("ledger --format=json list", "findings"),
        ("ledger --format JSON search -- -x", "findings"),
        ("lenses --format json list", "lenses"),
        ("memory --format json", "notes"),
    ],
)
def test_the_format_is_heeded_wherever_it_stands(here, line, key):
    outcome = here.run(*line.split())
    assert outcome.code == 0 and key in outcome.json


@pytest.mark.parametrize(
    "line", ["--config no.toml ledger list", "lenses --config no.toml list", "memory --config no.toml"]
)
def test_so_are_the_settings(here, line):
    code, _, err = astuple(here.run(*line.split()))
    assert code == 2 and "cannot read the settings" in err


def test_an_unknown_format_names_the_choices(here):
    code, _, err = astuple(here.run("memory", "--format", "xml"))
    assert code == 2 and "'--format': 'xml' is not one of terminal, json." in err
