"""Events as checked rows: JSON data -> nested tuples <-> dataclasses.

The index keeps rows, which load several times faster than JSON. Whatever becomes a row has the types that its
dataclass declares, wherever the data came from.
"""

import math
import re
from collections.abc import Callable, Container
from dataclasses import MISSING, dataclass, fields, is_dataclass, make_dataclass
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from .events import Event

T = TypeVar("T")
Row = tuple[Any, ...]
Check = Callable[[Any, set[str]], Any]

LARGEST = 2**53 - 1  # every JSON reader holds this exactly

NAMES: dict[type, str] = {kind: re.sub(r"(?<=.)([A-Z])", r"_\1", kind.__name__).lower() for kind in get_args(Event)}
KINDS: dict[str, type] = {name: kind for kind, name in NAMES.items()}


class Malformed(ValueError):
    """The data is not of the declared type."""


class Unfamiliar(ValueError):
    """The data has a choice that this release does not know."""


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    hint: Any
    default: Any  # MISSING if there is none
    nested: type | None  # the dataclass that it holds, alone or in a tuple
    many: bool


@cache
def members(kind: type) -> tuple[Member, ...]:
    hints = get_type_hints(kind)
    found = []
    for field in fields(kind):
        hint = hints[field.name]
        default = field.default if field.default_factory is MISSING else field.default_factory()
        nested = next((each for each in (hint, *get_args(hint)) if isinstance(each, type) and is_dataclass(each)), None)
        found.append(Member(field.name, hint, default, nested, get_origin(hint) is tuple))
    return tuple(found)


def layout(kind: type) -> str:
    """Changes whenever the rows of this kind change shape."""
    return ",".join(member.name + (f"({layout(member.nested)})" if member.nested else "") for member in members(kind))


@cache
def checker(kind: type) -> Check:
    """A function from JSON data to a row. It adds the fields that it does not know to its second argument."""
    names = frozenset(member.name for member in members(kind))
    plan = [(member.name, *_usual(member.hint), _check(member.hint), _absent(member)) for member in members(kind)]

    def check(data: Any, unknown: set[str]) -> Row:
        if type(data) is not dict:
            raise Malformed(f"a {kind.__name__} is not an object")
        if not names.issuperset(data):
            unknown.update(data.keys() - names)
        row = []
        for name, simple, usual, check_value, absent in plan:
            value = data.get(name, MISSING)
            found = type(value)
            if found is simple and (usual is None or value in usual):
                pass  # nearly every value, so it costs no call
            elif value is MISSING:
                if (value := absent) is MISSING:
                    raise Malformed(f"{name} is missing")
            else:
                try:
                    value = check_value(value, unknown)
                except Malformed as error:
                    raise Malformed(f"{name}: {error}") from None
            row.append(value)
        return tuple(row)

    return check


def _usual(hint: Any) -> tuple[type | None, Container[Any] | None]:
    """A type, and which of its values (None: all), that are valid as they stand."""
    if get_origin(hint) in (Union, UnionType):
        return _usual(get_args(hint)[0])
    if get_origin(hint) is Literal:
        return str, frozenset(get_args(hint))
    return (int, range(LARGEST)) if hint is int else (hint if hint in (str, bool) else None, None)


def _absent(member: Member) -> Any:
    if member.default is not MISSING:
        return member.default
    # Text may have been withheld or purged.
    return "" if member.hint is str else () if member.many else MISSING


def _check(hint: Any) -> Check:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        present = _check(next(each for each in arguments if each is not NoneType))
        return lambda value, unknown: None if value is None else present(value, unknown)
    if origin is tuple:
        item = _check(arguments[0])
        return lambda value, unknown: tuple([item(each, unknown) for each in _of(list, value)])
    if origin is dict:
        item = _check(arguments[1])
        return lambda value, unknown: {key: item(each, unknown) for key, each in _of(dict, value).items()}
    if origin is Literal:
        return lambda value, _: value if value in arguments else _refuse_choice(value)
    if isinstance(hint, type) and is_dataclass(hint):
        return checker(hint)
    if hint in (int, float):
        allowed = (int, hint)
        return lambda value, _: value if type(value) in allowed and abs(value) <= LARGEST else _refuse_number(value)
    return lambda value, _: _of(hint, value)


def _of(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise Malformed(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def _refuse_choice(value: Any) -> None:
    raise Unfamiliar(repr(_of(str, value)[:40]))


def _refuse_number(value: Any) -> None:
    finite = not isinstance(value, float) or math.isfinite(value)
    raise Malformed(f"expected a number within range, found {type(value).__name__ if finite else value}")


@cache
def _nested(kind: type) -> tuple[tuple[int, type, bool], ...]:
    return tuple((place, each.nested, each.many) for place, each in enumerate(members(kind)) if each.nested)


@cache
def _getter(kind: type) -> Callable[[Any], Row]:
    return attrgetter(*(member.name for member in members(kind)))


def to_row(value: object) -> Row:
    kind: type = type(value)
    row = _getter(kind)(value)
    if not (nested := _nested(kind)):
        return row
    cells = list(row)
    for place, _, many in nested:
        if cells[place]:
            cells[place] = tuple(map(to_row, cells[place])) if many else to_row(cells[place])
    return tuple(cells)


@cache
def _builder(kind: type) -> Callable[[Row], Any]:
    # A frozen dataclass sets each field through a call. A plain twin with the same slots is filled directly, and
    # then given the real class.
    twin = make_dataclass(kind.__name__, [member.name for member in members(kind)], slots=True, repr=False, eq=False)
    nested = [(member.name, _builder(member.nested), member.many) for member in members(kind) if member.nested]

    def build(row: Row) -> Any:
        built = twin(*row)
        for name, inner, many in nested:
            if value := getattr(built, name):
                setattr(built, name, tuple(map(inner, value)) if many else inner(value))
        built.__class__ = kind
        return built

    return build


def from_row(kind: type[T], row: Row) -> T:
    key: type = kind
    built: T = _builder(key)(row)
    return built
