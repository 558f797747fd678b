"""What one question may still spend."""

from ..models.protocol import ModelError
from ..settings.schema import Limits


class Allowance:
    def __init__(self, limits: Limits, model: str) -> None:
        self.steps = 0
        self._limits = limits
        self._model = model
        self._tokens = 0
        self._seconds = 0.0
        self._slowest = 0.0

    def spend(self, *, tokens: int = 0, seconds: float = 0) -> None:
        self._tokens += tokens
        self._seconds += seconds
        self._slowest = max(self._slowest, seconds)

    def check(self, request_tokens: int) -> None:
        """Raises unless a request of this size may be sent."""
        if self._tokens + request_tokens > self._limits.question_tokens:
            raise self.exhausted(f"{self._limits.question_tokens:,} tokens (limits.question_tokens)")
        if self._seconds >= self._limits.question_seconds:
            raise self.exhausted(f"{self._limits.question_seconds:g} seconds (limits.question_seconds)")

    def ending(self, request_tokens: int) -> str | None:
        """The limit that makes the next request the last, if one does. There is room left for a re-ask."""
        if self.steps >= self._limits.tool_steps:
            return f"{self._limits.tool_steps} tool steps (limits.tool_steps)"
        if self._tokens + 3 * request_tokens > self._limits.question_tokens:
            return "tokens (limits.question_tokens)"
        if self._seconds + 2 * self._slowest >= self._limits.question_seconds:
            return "time (limits.question_seconds)"
        return None

    def exhausted(self, limit: str) -> ModelError:
        return ModelError(f"{self._model} used up its {limit} without answering")
