"""What a run came to: the one value that reports, the Action and the API read."""

from dataclasses import dataclass, field
from pathlib import Path

from ..ledger.events import Discard, Finding, FixAttempt, Run


@dataclass(frozen=True, slots=True)
class Result:
    run: Run
    findings: tuple[Finding, ...] = ()  # this change's, from this run and earlier ones; gravest first
    carried: frozenset[str] = frozenset()  # ids known from earlier runs that no judge mentioned this time
    regressions: frozenset[str] = frozenset()
    discarded: tuple[Discard, ...] = ()
    notices: tuple[str, ...] = ()  # worth saying, with no bearing on the verdict
    fixes: tuple[FixAttempt, ...] = ()
    patch_file: Path | None = None  # where the verified fixes were saved
    unfixable: frozenset[str] = field(default=frozenset(), kw_only=True)  # ids that the fixer will not be given

    @property
    def exit_code(self) -> int:
        if not self.run.complete:
            return 3
        return 0 if self.run.verdict == "approved" else 1
