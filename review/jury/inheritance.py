"""Blocking findings that were recorded under another name of this work, such as a branch since renamed."""

from collections.abc import Collection
from dataclasses import replace

from ...ledger.queries import Query
from ...ledger.standing import Standing
from ..change.model import Change
from ..session import Session
from .identity import Known, follow, of_spec
from .verdict import blocks


def inherited(session: Session, ours: Collection[str]) -> list[Known]:
    """Those whose line this change brings in, either in the code that was judged or with the commit that was."""
    code, settings = session.plan.code, session.case.settings
    if code.change.source == "patch" or not code.changed:
        return []
    query = Query(statuses=settings.block_on, paths={*code.changed, *code.renamed})
    candidates = [
        standing
        for standing in session.ledger.select(query)
        if standing.finding.id not in ours and blocks(standing.finding, settings) and _transferable(standing)
    ]
    return [
        replace(known, ours=True, inherited=True)
        for known in follow(code, candidates, ())
        if known.place and known.place.changed
        if not known.edited or _includes(code.change, known.standing.head)
    ]


def _transferable(standing: Standing) -> bool:
    """The checks speak anew in every run, and a spec's findings are for `verify`."""
    finding = standing.finding
    return not (standing.withheld or of_spec(finding)) and any(vote.role != "check" for vote in finding.votes)


def _includes(change: Change, commit: str | None) -> bool:
    repository = change.repository
    if not (repository and commit and change.base and change.head):
        return False
    return repository.is_ancestor(commit, change.head) and not repository.is_ancestor(commit, change.base)
