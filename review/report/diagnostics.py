"""What the formats for code hosts have in common."""

from dataclasses import dataclass
from typing import Literal

from ...ledger.events import Finding
from ..result import Result
from . import summary


@dataclass(frozen=True, slots=True)
class Diagnostic:
    finding: Finding
    level: Literal["error", "warning", "note"]  # an error is exactly what blocks
    paragraphs: tuple[str, ...]  # untrusted text, the title first

    @property
    def line(self) -> int:
        return max(self.finding.line, 1)


def diagnostics(result: Result) -> list[Diagnostic]:
    """Suspects and closed findings stay out: a host would raise an alert for each."""
    groups = summary.grouped(result)
    return [
        *(Diagnostic(finding, "error", _paragraphs(finding, result)) for finding in groups.blocking),
        *(
            Diagnostic(finding, "note" if finding.severity == "low" else "warning", _paragraphs(finding, result))
            for finding in groups.noted
        ),
    ]


def incomplete_message(result: Result) -> str:
    """An empty list of findings must not pass for a clean review."""
    return f"The review is incomplete. {'; '.join(result.run.reasons)}".rstrip()


def _paragraphs(finding: Finding, result: Result) -> tuple[str, ...]:
    about = ", ".join([finding.severity, finding.status, *summary.marks(finding, result)])
    paragraphs = (finding.title, finding.evidence, *summary.agreement(finding), f"({finding.id}: {about})")
    return tuple(paragraph for paragraph in paragraphs if paragraph.strip())
