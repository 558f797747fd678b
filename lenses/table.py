"""The routing table: which lenses each risk signal calls for."""

from enum import StrEnum

LARGE_CHANGE = 400  # changed lines


class Signal(StrEnum):
    docs = "docs"
    code = "code"
    shell = "shell"
    ci = "ci"
    migration = "migration"
    infrastructure = "infrastructure"
    process = "process"
    state = "state"
    network = "network"
    sink = "sink"
    secret = "secret"
    dependency = "dependency"
    workflow = "workflow"
    instructions = "instructions"
    auth = "auth"
    payments = "payments"
    crypto = "crypto"
    large = "large"


BUILT_IN = ("security", "reliability", "resilience", "maintainability")

_OPERATIONS = ("reliability", "resilience")
_EXPOSURE = ("security", "reliability")

TABLE: dict[Signal, tuple[str, ...]] = {
    Signal.docs: ("maintainability",),
    Signal.code: ("reliability",),
    Signal.shell: _OPERATIONS,
    Signal.ci: _OPERATIONS,
    Signal.migration: _OPERATIONS,
    Signal.infrastructure: _OPERATIONS,
    Signal.process: _OPERATIONS,
    Signal.state: _OPERATIONS,
    Signal.network: _OPERATIONS,
    Signal.sink: _EXPOSURE,
    Signal.secret: _EXPOSURE,
    Signal.dependency: _EXPOSURE,
    Signal.workflow: _EXPOSURE,
    Signal.instructions: _EXPOSURE,
    Signal.auth: BUILT_IN,
    Signal.payments: BUILT_IN,
    Signal.crypto: BUILT_IN,
    Signal.large: BUILT_IN,
}


def signals_of(lens: str) -> tuple[Signal, ...]:
    return tuple(signal for signal, lenses in TABLE.items() if lens in lenses)
