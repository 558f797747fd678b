"""Which findings go to the fixer, and how often."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ...ledger.events import Finding, FixAttempt
from ..jury.verdict import blocks, in_order
from ..models.protocol import ModelError
from ..session import Session
from . import fixer
from .bounds import barred
from .draft import viewing
from .edits import Edit
from .fixer import Confirmed
from .hearing import situated
from .history import MAX_ROUNDS, Past, past_of
from .proof import Prover
from .trial import try_fix
from .work import Work

_PENDING = "The run ended before this fix was judged. The next run takes it up again, in the same round."

_Proposal = tuple[FixAttempt, Sequence[Edit]]


class Rounds:
    def __init__(self, session: Session, work: Work, named: Collection[str]) -> None:
        self._session, self._work, self._named = session, work, set(named)
        self._pasts: dict[str, Past] = {}
        self._seat = fixer.fixer_seat(session.case.settings, session.plan.panel)

    def any_due(self) -> bool:
        return bool(self._unfinished() or self._due())

    async def run(self, prover: Prover | None, checkpoint: Callable[[], None]) -> None:
        """`checkpoint` is called whenever there is more that must survive a kill."""
        work, asked = self._work, 0
        while not (work.failures or work.circling):
            if not (proposals := self._unfinished()):
                if asked == MAX_ROUNDS or not (due := self._due()):
                    return
                asked += 1
                proposals = await self._ask(due, checkpoint)
            rank = {finding.id: index for index, finding in enumerate(in_order(list(work.findings.values())))}
            proposals.sort(key=lambda proposal: (proposal[0].round, not proposal[1], rank[proposal[0].finding]))
            for attempt, edits in proposals:
                past = self._pasts[attempt.finding]
                attempt = await try_fix(self._session, work, prover, attempt, edits, past)
                work.note(attempt)
                past.add(replace(attempt, resumed=True))  # it was counted when it was proposed
                self._bequeath(attempt)
                checkpoint()

    def left_alone(self) -> dict[str, str]:
        """For each finding that is still wanted fixed and gets no more rounds, a notice of why not."""
        return {finding.id: f"{finding.id} {why}" for finding in self._wanted() if (why := self._hindrance(finding))}

    def _wanted(self) -> list[Finding]:
        def wanted(finding: Finding) -> bool:
            if finding.id in self._named:
                return True
            chosen = not self._named or any(one.id == finding.id for kept in self._work.kept for one in kept.seen)
            return chosen and blocks(finding, self._session.case.settings)

        findings = in_order(list(self._work.findings.values()))
        return [finding for finding in findings if finding.status == "confirmed" and wanted(finding)]

    def _past(self, finding: Finding) -> Past:
        if finding.id not in self._pasts:
            self._pasts[finding.id] = past_of(self._session, finding)
        return self._pasts[finding.id]

    def _unfinished(self) -> list[_Proposal]:
        """Fixes from earlier runs that only await judging or applying. They are checked like new ones, for no round."""
        proposals: list[_Proposal] = []
        for finding in self._wanted():
            last = self._past(finding).unfinished
            if last and (finding.id, last.round) not in self._work.attempts:
                edits = fixer.restored(last.edits)
                if edits is not None:
                    again = FixAttempt(finding.id, last.round, "unjudged", _PENDING, last.fixer, edits=last.edits)
                    proposals.append((replace(again, resumed=True), edits))
        return proposals

    def _due(self) -> list[Finding]:
        return [finding for finding in self._wanted() if not self._hindrance(finding)]

    def _hindrance(self, finding: Finding) -> str | None:
        past, last = self._past(finding), self._past(finding).unfinished
        if last and last.outcome == "unjudged" and last.edits:
            return "has a fix that awaits its judges."
        if last and last.outcome == "verified" and past.same_code and not last.edits:
            return "has a verified fix that awaits applying. Its text was not shared with this clone."
        if past.rounds >= MAX_ROUNDS:
            earlier = [one for one in past.attempts if (one.finding, one.round) not in self._work.attempts]
            told = "".join(f" Round {one.round}: {_fate(one)}" for one in earlier)
            inherited = ", counting the fix that brought it in" if len(past.attempts) < MAX_ROUNDS else ""
            return (
                f"has had its {MAX_ROUNDS} fix rounds{inherited}.{told} Mend it by hand, dismiss or waive it, "
                f"or allow more rounds with `blindjury triage {finding.id} reopen --reason TEXT`."
            )
        if not finding.quote:
            return "cannot be fixed here: its text was not shared with this clone."
        why = barred(finding.path, self._work.draft, self._session.case.settings)
        return f"is left to a person: {finding.path} {why}." if why else None

    async def _ask(self, due: Sequence[Finding], checkpoint: Callable[[], None]) -> list[_Proposal]:
        """A round counts from the moment that the fixer answers."""
        work, view = self._work, viewing(self._session, self._work.draft)
        tasks = [Confirmed(finding, tuple(self._past(finding).attempts)) for finding in situated(view, due)]
        proposals: list[_Proposal] = []
        view.progress("Fixing")

        async def ask(batch: Sequence[Confirmed]) -> None:
            label = ", ".join(f"{task.finding.id} fix {self._past(task.finding).serial + 1}" for task in batch)
            try:
                answer = await fixer.propose(view, work.draft, self._seat, batch, label)
            except ModelError as error:
                work.failures.append(f"The fixer failed: {error}")
                return
            for finding, edits in answer.value.items():
                past = self._pasts[finding]
                attempt = FixAttempt(
                    finding, past.rounds + 1, "unjudged", _PENDING, answer.model, edits=fixer.stored(edits)
                )
                past.add(attempt)
                work.note(attempt)
                proposals.append((attempt, edits))
            checkpoint()

        await asyncio.gather(*map(ask, fixer.batches(view, self._seat, tasks)))
        return proposals

    def _bequeath(self, attempt: FixAttempt) -> None:
        if attempt.outcome == "verified":
            for child in self._work.kept[-1].seen:
                if child.parent == attempt.finding:
                    past = self._past(child)
                    past.rounds = max(past.rounds, attempt.round)


def _fate(attempt: FixAttempt) -> str:
    return "Its fix was verified, and is not in the code." if attempt.outcome == "verified" else attempt.reason
