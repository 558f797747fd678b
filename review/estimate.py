"""What a review will ask of the models, worked out without calling one."""

from collections import defaultdict
from dataclasses import dataclass

from ..ledger.store import Ledger
from .agent.tools import TOOLS
from .case import Case
from .jury import prompts
from .jury.docket import Docket, make_docket
from .jury.recall import Recall
from .jury.sweeps import DRY_PASSES
from .models.prices import cost
from .models.protocol import Tokens
from .plan import Plan
from .tokens import estimate

_REPLY = 1500  # tokens, thinking included


@dataclass(frozen=True, slots=True)
class Estimate:
    """For a change in which nothing is found and no tool is used."""

    passes: int
    calls: int
    tokens: Tokens
    cost_usd: float | None
    remembered_files: int


def estimate_review(case: Case, plan: Plan) -> Estimate:
    with Ledger(case.home / "ledger") as ledger:
        recall = Recall(ledger, plan.code.change.new, case.options.trust, fresh=case.options.fresh)
        docket = make_docket(plan, recall) if plan.panel.seats else Docket({}, {}, [])
    passes = min(DRY_PASSES, plan.passes)
    calls: dict[str, list[Tokens]] = defaultdict(list)
    for sitting in docket.sittings:
        shared, warmed = estimate(prompts.SYSTEM + plan.materials.of(sitting.shard).text), set()
        for seat in plan.panel.seats:
            spec = plan.panel.models[seat.model]
            prefix = shared + (estimate(repr(TOOLS)) if spec.tools and case.settings.limits.tool_steps else 0)
            for lens in sitting.lenses:
                for sweep in range(1, passes + 1):
                    cached = prefix if spec.identity in warmed else 0
                    total = prefix + estimate(prompts.sweep_brief(lens, seat, sweep, ()))
                    calls[seat.model].append(Tokens(total, cached, prefix - cached, _REPLY))
                    warmed.add(spec.identity)

    made = [(plan.panel.models[model], tokens) for model, each in calls.items() for tokens in each]
    costs = [cost(spec, tokens) for spec, tokens in made]
    unread = {path for sitting in docket.sittings for path in sitting.shard.paths}
    return Estimate(
        passes,
        len(made),
        Tokens(
            input=sum(tokens.input for _, tokens in made),
            cached=sum(tokens.cached for _, tokens in made),
            output=sum(tokens.output for _, tokens in made),
        ),
        None if None in costs or not (plan.panel.seats or case.options.no_model) else sum(filter(None, costs), 0.0),
        len({path for path, _ in docket.remembered} - unread),
    )
