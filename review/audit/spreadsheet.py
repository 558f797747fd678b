"""An audit's findings as CSV, one row each."""

import csv
import io
import re
from collections.abc import Callable
from typing import Any

from ...ledger.audit.records import Data
from ..report.data import voters
from ..report.plain import plain
from .assemble import Audit
from .wording import presence

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the local code page
LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into the rows below

# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell in the middle of ours.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[ \t\n\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")
_OWN = (
    "id",
    "repository",
    "change",
    "found",
    "lens",
    "severity",
    "status",
    "path",
    "line",
    "title",
    "evidence",
    "quote",
)


def _fate(moment: str, key: str) -> Callable[[Data], Any]:
    return lambda finding: finding[moment][key]


_DERIVED: dict[str, Callable[[Data], Any]] = {
    "votes": lambda finding: ", ".join(finding["votes"]),
    "authors": lambda finding: ", ".join(finding["authors"]),
    **{key: _fate("now", key) for key in ("by", "at", "reason", "until", "proven")},
    **{f"{key}_at_period_end": _fate("at_period_end", key) for key in ("status", "by", "reason")},
    "present_at_head": lambda finding: finding["present_at_head"],
    "regression": lambda finding: finding["regression"],
    "hours_to_fix": lambda finding: finding["hours_to_fix"],
}


def spreadsheet(audit: Audit) -> str:
    """A record that could not be read is a row too, empty but for `problem`, so that it travels with the file."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_OWN, *_DERIVED, "problem"])
    for row, case in zip(audit.data["findings"], audit.cases, strict=True):
        finding = row | {"votes": voters(case.now.finding, "reported")}
        values = [*(finding[key] for key in _OWN), *(value(finding) for value in _DERIVED.values()), None]
        writer.writerow(map(_cell, values))
    writer.writerows([*[""] * (len(_OWN) + len(_DERIVED)), _cell(problem)] for problem in audit.data["problems"])
    return BYTE_ORDER_MARK + text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", plain(value))[:LONGEST_CELL]
    return presence(value) if value is None or isinstance(value, bool) else value
