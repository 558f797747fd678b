"""Settings files, each checked alone, and laid one over another."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import UsageError
from .document import parse, read_file
from .mistakes import Key, explain
from .schema import Settings

# These lists grow from layer to layer, so that a repository cannot cancel what the user withholds.
_ADDITIVE = {("ignore",), ("permissions", "deny"), ("permissions", "ask")}


@dataclass(frozen=True, slots=True)
class Layer:
    origin: str
    values: dict[str, Any]

    def get(self, key: Key) -> Any:
        """None where the layer is silent."""
        value: Any = self.values
        for part in key:
            value = value.get(part) if isinstance(value, dict) else None
        return value

    def without(self, keys: Iterable[Key]) -> "Layer":
        return Layer(self.origin, _without(self.values, set(keys), ()))


def layer_from(content: bytes, origin: str) -> Layer:
    values = parse(content, origin)
    try:
        # Strict, or `passes = true` would mean 1. By way of JSON, where an array counts as a tuple.
        text = json.dumps(values, default=str)
        Settings.model_validate_json(text, strict=True)
    except ValidationError as failure:
        if failure.errors()[0]["type"] == "json_invalid":
            raise UsageError(f"{origin}: nested too deeply") from None
        raise UsageError(explain(failure, origin)) from None
    return Layer(origin, json.loads(text))


def layer_at(path: Path) -> Layer:
    return layer_from(read_file(path), str(path))


def optional_layer(path: Path) -> Layer:
    try:
        present, regular = path.exists() or path.is_symlink(), path.is_file()
    except OSError as error:
        raise UsageError(f"cannot read the settings in {path}: {error.strerror}") from error
    if present and not regular:
        raise UsageError(f"cannot read the settings in {path}: not a regular file")
    return layer_at(path) if present else Layer(str(path), {})


def merged(layers: Sequence[Layer]) -> Settings:
    """Later layers win."""
    values: dict[str, Any] = {}
    for layer in layers:
        values = _over(values, layer.values, ())
    return Settings.model_validate(values)


def origin_of(key: Key, layers: Sequence[Layer]) -> str:
    """The layer that had the last word on a key."""
    owned = key[:2]
    return next((layer.origin for layer in reversed(layers) if layer.get(owned) is not None), "the settings")


def _over(lower: dict[str, Any], upper: dict[str, Any], at: Key) -> dict[str, Any]:
    values = dict(lower)
    for name, value in upper.items():
        key = (*at, name)
        if key in _ADDITIVE:
            values[name] = [*lower.get(name, ()), *value]
        # A model is replaced whole: one file's key must never be sent to another file's address.
        elif isinstance(value, dict) and at != ("models",):
            values[name] = _over(lower.get(name, {}), value, key)
        else:
            values[name] = value
    return values


def _without(values: dict[str, Any], keys: set[Key], at: Key) -> dict[str, Any]:
    return {
        name: _without(value, keys, (*at, name)) if isinstance(value, dict) else value
        for name, value in values.items()
        if (*at, name) not in keys
    }
