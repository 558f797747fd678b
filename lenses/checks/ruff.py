"""Ruff's security and bug rules, on copies of the files, out of reach of the change's settings and noqa comments."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..paths import is_test
from ..source import Source
from .fragments import python_statements
from .hit import CheckError, Hit
from .rulebook import rules

_SYNTAX = "invalid-syntax"
_SECONDS = 120
# A fragment's imports are out of sight, and ruff knows a call only by what was imported.
_USUAL_IMPORTS = "import httpx, logging, requests, ssl, tempfile, yaml\n"
_TEMPLATE = re.compile(r"\{%|\{\{ ?cookiecutter")


class Crash(CheckError):
    """As when an expression nested thousands deep overflows its stack."""


class _Report(NamedTuple):
    code: str
    line: int
    message: str


def check(files: Sequence[tuple[Source, str]]) -> list[Hit]:
    hits: list[Hit] = []
    unparsed = []
    for (source, text), reports in zip(files, _run(files, fragments=False), strict=True):
        errors = [report for report in reports if report.code == _SYNTAX]
        if errors and source.whole:
            unparsed.append((source, text))
            # Later errors follow from the first. Fixtures and templates are not meant to parse.
            reports = [] if is_test(source.path) or _TEMPLATE.search(text) else errors[:1]
        hits += _hits(source, reports, whole=source.whole)
    # Ruff applies no rule to a file with a syntax error, so one would otherwise hide everything else.
    for (source, _), reports in zip(unparsed, _run(unparsed, fragments=True), strict=True):
        hits += _hits(source, reports, whole=False)
    return hits


def _hits(source: Source, reports: list[_Report], *, whole: bool) -> Iterator[Hit]:
    by_code = {code: rule for rule in rules() for code in rule.ruff} if reports else {}
    said: set[str] = set()
    for code, line, message in reports:
        rule = by_code.get(code)
        if not rule or line not in source.added or not rule.covers(source.path) or (rule.whole and not whole):
            continue
        if (rule.unless and re.search(rule.unless, f"{message}\n{source.added[line]}")) or message in said:
            continue
        if code == "F821":
            said.add(message)  # one missing import is one defect, however often the name is used
            if _is_injected(message.split("`")[1], source):
                continue
        evidence = rule.explain(source.added[line]) if rule.evidence else f"{message.rstrip('.')}."
        yield rule.hit(source.path, line, f"{evidence} (ruff {code})")


def _is_injected(name: str, source: Source) -> bool:
    """A loader supplies the name, if older code says so, or if the module could never have been imported without it."""
    return any(
        line.startswith(f"@{name}.") or (number not in source.added and "F821" in line and name in line)
        for number, line in enumerate(source.text().split("\n"), 1)
    )


def _run(files: Sequence[tuple[Source, str]], *, fragments: bool) -> list[list[_Report]]:
    if not files:
        return []
    reports: list[list[_Report]] = [[] for _ in files]
    offsets = []
    try:
        with tempfile.TemporaryDirectory(prefix="blindjury-") as folder:
            for index, (source, text) in enumerate(files):
                # Python ends a line at a lone carriage return, and git does not.
                code = text.replace("\r", " ").removeprefix("\ufeff")
                offsets.append(int(fragments or not source.whole))
                if offsets[-1]:
                    code = _USUAL_IMPORTS + python_statements(code, source.added)
                Path(folder, f"{index}.py").write_bytes(code.encode(errors="replace"))
            output = _ruff(folder)
        for item in json.loads(output):
            index = int(Path(item["filename"]).stem)
            reports[index].append(_Report(item["code"], item["location"]["row"] - offsets[index], item["message"]))
    except (OSError, ValueError, ImportError, subprocess.TimeoutExpired) as error:
        raise CheckError(f"ruff could not run: {error}") from error
    return reports


def _ruff(folder: str) -> bytes:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    codes = ",".join(code for rule in rules() for code in rule.ruff if code != _SYNTAX)
    options = "--isolated --no-cache --ignore-noqa --no-respect-gitignore --no-fix --exit-zero --output-format=json"
    done = subprocess.run(
        [find_ruff_bin(), "check", *options.split(), "--target-version=py314", f"--select={codes}", "."],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=False,
    )
    if done.returncode < 0:
        raise Crash(f"ruff was ended by signal {-done.returncode}")
    if done.returncode:
        raise CheckError(
            f"ruff failed with status {done.returncode}: {done.stderr.decode(errors='replace')[:300].strip()}"
        )
    return done.stdout
