"""A wrong key or value, explained in the terms of the file."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from .schema import Settings

Key = tuple[str, ...]

_ANY_NAME = "NAME"
_SYNONYMS = {"url": "base_url", "endpoint": "base_url", "api_base": "base_url", "exclude": "ignore"}
_WANTED = {
    "tuple_type": 'a list, as in ["one", "two"]',
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "model_type": "a table",
    "dict_type": "a table",
}


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.strip().lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def suggestion(word: str, choices: Sequence[str]) -> str:
    guess = nearest(word, choices)
    listed = f"The choices are {', '.join(choices)}."
    return f"Did you mean {shown(guess)}? {listed}" if guess else listed


def shown(value: object) -> str:
    """As TOML would write it, in ASCII, so that no character can hide or pass for another."""
    return json.dumps(value).replace("\x7f", "\\u007f")


def dotted(key: Key) -> str:
    return ".".join(part if re.fullmatch(r"[A-Za-z0-9_-]+", part) else shown(part) for part in key)


def explain(failure: ValidationError, origin: str) -> str:
    tables = dict(_tables(Settings, ()))
    problems: dict[Key, str] = {}
    for error in failure.errors(include_url=False):
        key = _key(error["loc"], tables)
        problems.setdefault(key, _problem(key, error, tables))
    return "\n".join(f"{origin}: {problem}" for problem in problems.values())


def _tables(model: type[BaseModel], at: Key) -> Iterator[tuple[Key, list[str]]]:
    yield at, list(model.model_fields)
    for name, field in model.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from _tables(kind, _shape((*at, name, _ANY_NAME) if name == "models" else (*at, name)))


def _shape(key: Key) -> Key:
    return ("models", _ANY_NAME, *key[2:]) if len(key) > 1 and key[0] == "models" else key


def _key(location: Sequence[str | int], tables: dict[Key, list[str]]) -> Key:
    """Without the list positions and the names of union members that pydantic appends."""
    key: Key = ()
    for part in location:
        if key != ("models",) and _shape(key) not in tables:
            break
        key += (str(part),)
    return key


def _problem(key: Key, error: ErrorDetails, tables: dict[Key, list[str]]) -> str:
    name, kind = dotted(key), error["type"]
    if kind == "extra_forbidden":
        return f"unknown key {name}. {_right_key(key, tables)}"
    if kind == "missing":
        whole = " A [models] entry is never merged with one in another file." if key[-1] == "provider" else ""
        return f"{name} is missing.{whole}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        return f"{name} cannot be {shown(error['input'])}. {suggestion(str(error['input']), choices)}"
    if key[0] == "models" and len(key) <= 2 and kind in _WANTED:
        return f"{name} must be a table: give each model a [models.NAME] header of its own."
    if kind in _WANTED:
        subject = f"each item of {name}" if isinstance(error["loc"][-1], int) else name
        return f"{subject} must be {_WANTED[kind]}."
    return f"{name} {error['msg'].removeprefix('Input ')}."


def _right_key(key: Key, tables: dict[Key, list[str]]) -> str:
    word, siblings = key[-1], tables[_shape(key[:-1])]
    if word.lower().replace("-", "_") in ("api_key", "apikey", "key", "token"):
        return "Keep keys out of settings: name the variable that holds one in a model's api_key_env."
    word = _SYNONYMS.get(word, word)
    # A key typed at the end of a file falls into its last table, so a close name elsewhere beats a loose one here.
    for cutoff in (0.85, 0.6):
        if guess := nearest(word, siblings, cutoff):
            return f"Did you mean {guess}?"
        for table, names in tables.items():
            if guess := nearest(word, names, cutoff):
                place = f"under [{dotted(table)}]" if table else "at the top of the file, before any [table]"
                return f"Did you mean {guess}? It belongs {place}."
    return f"The keys here are {', '.join(siblings)}."
