"""One run's hold on the outside: the ledger, the models, and the record it will leave."""

import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from ..ledger.events import Event, LensChoice, ReviewedFile, Run
from ..ledger.store import Ledger
from .agent.background import in_background
from .agent.loop import Agent
from .case import Case
from .jury.recall import Recall
from .models.gateway import Gateway
from .plan import Plan, make_plan
from .progress import Progress, silent
from .settings.trust import models_in_use


def _new_id() -> str:
    return f"R-{secrets.token_hex(6)}"


@dataclass(frozen=True, slots=True)
class Start:
    id: str = field(default_factory=_new_id)
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))
    clock: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, slots=True)
class Session:
    case: Case
    plan: Plan
    ledger: Ledger
    gateway: Gateway
    agent: Agent
    recall: Recall
    progress: Progress
    start: Start

    def describe(
        self,
        kind: Literal["review", "fix", "verify"],
        *,
        failures: Sequence[str],
        reasons: Sequence[str],
        blocking: Sequence[str],
        passes: int,
    ) -> Run:
        """The only place where a verdict is made: approved takes no failure and nothing blocking."""
        change, settings, plan = self.case.change, self.case.settings, self.plan
        checks_only = self.case.options.no_model
        return Run(
            id=self.start.id,
            change=change.key,
            started=self.start.at,
            verdict="escalated" if failures or blocking else "approved",
            kind=kind,
            complete=not failures,
            checks_only=checks_only,
            reasons=tuple(dict.fromkeys(map(plan.checked.masker.mask, [*failures, *reasons]))),
            blocking=tuple(blocking),
            seconds=round(time.monotonic() - self.start.clock, 2),
            source=change.source,
            branch=change.branch,
            base=change.base,
            head=change.head,
            tree=change.tree,
            authors=change.authors,
            passes=passes,
            panel="checks only" if checks_only else plan.panel.kind,
            seats=plan.panel.labels,
            quorum=settings.quorum,
            block_at=settings.block_at,
            block_on=settings.block_on,
            lenses=tuple(LensChoice(choice.lens.name, choice.because) for choice in plan.route.choices),
            files=tuple(
                ReviewedFile(
                    file.path,
                    file.added,
                    file.removed,
                    file.skipped or file.hidden,
                    change.new.digest(file.path) if change.new.whole else None,
                    file.old_path if file.status == "renamed" else None,
                )
                for file in change.files
            ),
            spend=self.gateway.spend(),
        )

    def record(self, run: Run, events: Sequence[Event]) -> None:
        self.ledger.append([run, *events, *self.recall.kept])
        self.recall.kept.clear()


@asynccontextmanager
async def open_session(
    case: Case, progress: Progress = silent, ask_user: Callable[[str], bool] | None = None
) -> AsyncIterator[Session]:
    start, settings, options = Start(), case.settings, case.options
    progress("Running the checks")
    plan = await in_background(lambda: make_plan(case))  # on the event loop, it would hold up Ctrl-C
    used = models_in_use(settings, fixing=case.fixing) if plan.panel.seats else []
    async with AsyncExitStack() as stack:
        ledger = Ledger(case.home / "ledger")
        stack.callback(ledger.close)
        gateway = Gateway(
            {name: settings.models[name] for name in used},
            budget_usd=settings.budget_usd if options.budget_usd is None else options.budget_usd,
            token_ceiling=settings.limits.run_tokens,
            environ=case.environ,
        )
        stack.push_async_callback(gateway.aclose)
        snapshot = plan.code.change.new
        agent = Agent(
            gateway,
            snapshot,
            settings,
            mask=plan.checked.masker.mask,
            home=case.home,
            run=start.id,
            fresh=options.fresh,
            progress=progress,
            ask_user=ask_user,
        )
        stack.callback(agent.close)
        recall = Recall(ledger, snapshot, options.trust, fresh=options.fresh)
        yield Session(case, plan, ledger, gateway, agent, recall, progress, start)
