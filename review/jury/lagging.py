"""Whether a run looks at other work than a finding was seen in. Its silence then says nothing of that finding."""

from ...ledger.events import Finding
from ..change.branches import Branches
from ..change.repository import Repository
from ..session import Session
from .identity import Known


def lags(session: Session, known: Known) -> bool:
    change, seen_at = session.case.change, known.standing.head
    repository = change.repository
    if not (repository and change.head and seen_at):
        return False
    if (known.place is None or known.edited) and _in_another_clone(session, repository, known):
        return True
    if seen_at == change.head:
        # Uncommitted work that a review of the index or of a commit does not include.
        left_out = known.standing.tree != change.tree and known.path not in session.plan.code.changed
        return change.source != "worktree" and left_out
    if not repository.is_ancestor(change.head, seen_at):
        return False
    # A working tree goes back in order to drop commits, unless they are a remote's, and only wait to be pulled.
    return change.source == "commits" or any(
        branch.remote and branch.name == change.branch and repository.is_ancestor(seen_at, tip)
        for branch, tip in Branches(repository).commits.items()
    )


def _in_another_clone(session: Session, repository: Repository, known: Known) -> bool:
    """People who each work on `main`, or on a `fix` of their own, share a change's name and no code."""
    change, tree = session.case.change, known.standing.tree
    if not (change.key.startswith("branch:") and tree) or repository.lookup(tree, "tree"):
        return False
    if known.standing.head == change.head:
        return True
    runs = [one.run for one in session.ledger.story(known.finding.id) if one.run and isinstance(one.event, Finding)]
    authors = next((run.authors for run in reversed(runs) if run.tree == tree), ())
    return not set(authors) <= set(change.authors)
