"""Results as JSON-ready data. Scripts rely on these keys: add, but never rename."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ...ledger.events import Finding, Spend
from ...ledger.listing import finding_in_brief

if TYPE_CHECKING:
    from ..result import Result

FORMAT = 1


def result_data(result: Result) -> dict[str, Any]:
    run = result.run
    return {
        "format": FORMAT,
        "run": run.id,
        "kind": run.kind,
        "verdict": run.verdict,
        "complete": run.complete,
        "checks_only": run.checks_only,
        "exit_code": result.exit_code,
        "reasons": list(run.reasons),
        "blocking": list(run.blocking),
        "change": run.change,
        "source": run.source,
        "branch": run.branch,
        "base": run.base,
        "head": run.head,
        "started": run.started,
        "seconds": round(run.seconds, 3),
        "passes": run.passes,
        "panel": {"kind": run.panel, "seats": dict(run.seats), "quorum": run.quorum},
        "lenses": [{"name": lens.name, "because": list(lens.because)} for lens in run.lenses],
        "files": [
            {"path": f.path, "added": f.added, "removed": f.removed, "skipped": f.skipped, "old_path": f.old_path}
            for f in run.files
        ],
        "findings": [
            finding_data(finding)
            | {
                "blocking": finding.id in run.blocking,
                "carried": finding.id in result.carried,
                "regression": finding.id in result.regressions,
            }
            for finding in result.findings
        ],
        "discarded": [asdict(discard) for discard in result.discarded],
        "notices": list(result.notices),
        "fixes": [asdict(fix) | {"votes": [asdict(vote) for vote in fix.votes]} for fix in result.fixes],
        "patch_file": str(result.patch_file) if result.patch_file else None,
        "usage": usage_data(run.spend)
        | {
            "by_role": [{"role": role, **usage} for role, usage in usage_by(run.spend, lambda s: s.role).items()],
            "by_model": [{"model": name, **usage} for name, usage in usage_by(run.spend, lambda s: s.model).items()],
        },
    }


def finding_data(finding: Finding) -> dict[str, Any]:
    return finding_in_brief(finding) | {"ballots": [asdict(vote) for vote in finding.votes]}


def usage_data(spend: Sequence[Spend]) -> dict[str, Any]:
    used = [part for part in spend if part.calls or part.input_tokens or part.output_tokens or part.cost_usd]
    costs = [part.cost_usd for part in used if part.cost_usd is not None]
    return {
        "calls": sum(part.calls for part in used),
        "input_tokens": sum(part.input_tokens for part in used),
        "cached_tokens": sum(part.cached_tokens for part in used),
        "output_tokens": sum(part.output_tokens for part in used),
        # The sum of the known prices would pass for the whole.
        "cost_usd": round(sum(costs, 0.0), 8) if len(costs) == len(used) else None,
    }


def usage_by(spend: Sequence[Spend], name_of: Callable[[Spend], str]) -> dict[str, dict[str, Any]]:
    names = dict.fromkeys(map(name_of, spend))
    return {name: usage_data([part for part in spend if name_of(part) == name]) for name in names}
