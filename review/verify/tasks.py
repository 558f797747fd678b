"""Ticked tasks that name a file or a test which is not there. No model is asked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename

from ..change.content import has_source_name
from ..change.model import Change
from .sources import MARKDOWN
from .spec import Spec, Task

_WORD = re.compile(r"[^\s`'\"(),;|]+")
_PATH = re.compile(r"[\w.@+-]+(?:/[\w.@+\[\]-]+)*/?")
_CODE = re.compile(
    r"\w\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|cc|cpp|hpp|cs|swift|dart|rb|php|exs?|sh|sql)\Z"
)
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|next|vue|nuxt|express|three|d3|chart)\.js")
_TEST = re.compile(r"test_\w{2,}|Test[A-Z]\w+")
_NOT_A_TEST = {"TestCase", "TestClient", "TestBed", "TestServer", "TestFlight", "TestContainers", "TestNG"}
_MAKES = re.compile(
    r"(?i)\b(?:create|add|write|update|implement|edit)[ds]?(?: (?:a|an|the|new|file|folder))* [`'\"]?\Z"
)
_PUTS = re.compile(r"(?i)\b(?:in|to|at|under|into) [`'\"]?\Z")
_UNMAKES = re.compile(
    r"(?i)\b(?:remov|delet|drop|renam|mov|replac|migrat)(?:e|es|ed|ing)?\b(?:(?! (?:in|to|into|with|and|then) )[^;])*\Z"
    r"|\b(?:no|not|without|e\.g\.|such as|instead of|like|legacy|old|former)[ ,]+[`'\"]?\Z"
)


@dataclass(frozen=True, slots=True)
class FalseTick:
    task: Task
    kind: str  # "file", "folder" or "test"
    name: str

    def __str__(self) -> str:
        return f"A ticked task names the {self.kind} {self.name}, which does not exist"


def false_ticks(spec: Spec, change: Change) -> list[FalseTick]:
    tree = _Tree(spec, change)
    ticks = [tick for task in spec.tasks if task.ticked for tick in _missing(task, tree)]
    return list(dict.fromkeys(ticks))


class _Tree:
    def __init__(self, spec: Spec, change: Change) -> None:
        self._spec, self._change = spec, change

    @cached_property
    def _listing(self) -> str:
        # A task may well name a file that it deleted.
        paths = (*self._change.new.paths(), *self._spec.texts, *(file.old_path for file in self._change.files))
        return "".join(f"/{path}\n" for path in paths)

    def has(self, path: str) -> bool:
        """Tasks often leave out the leading folders, and TypeScript imports its files as .js."""
        stem = path.rstrip("/")
        endings = [f"/{stem}\n", f"/{stem}/", *([f"/{stem[:-3]}.ts\n"] if stem.endswith(".js") else [])]
        return any(ending in self._listing for ending in endings)

    def ignores(self, path: str) -> bool:
        repository = self._change.repository
        return bool(repository and repository.git("check-ignore", "--no-index", "--", path, check=False))

    def defines(self, test: str, path: str = "") -> bool:
        snapshot, word = self._change.new, re.compile(rf"(?<!\w){re.escape(test)}(?!\w)")
        holders = (name for name in snapshot.containing([test]) if f"/{name}".endswith(f"/{path}") or not path)
        return any(word.search(snapshot.text(name) or "") for name in holders if not name.lower().endswith(MARKDOWN))

    def has_module(self, name: str) -> bool:
        return f"/{name}." in self._listing or f"/{name}/" in self._listing


def _missing(task: Task, tree: _Tree) -> Iterator[FalseTick]:
    text = re.sub(r"\]\(", "] (", task.text)
    for found in _WORD.finditer(text):
        before = text[: found.start()]
        if _UNMAKES.search(before):
            continue
        word, *tests = found[0].strip("[]").rstrip(".:!?").replace("\\", "/").split("::")
        path = re.sub(r"(?::\d[\d:-]*|#[\w-]+|(?<=\w):\w+)\Z", "", word).removeprefix("./").lstrip("/")
        if _TEST.fullmatch(word) and word not in _NOT_A_TEST:
            if not (tree.has_module(word) or tree.defines(word)):
                yield FalseTick(task, "test", word)
        elif not _PATH.fullmatch(path) or ".." in path:
            continue
        elif tree.has(path):
            test = re.sub(r"\W.*", "", tests[-1]) if tests else ""
            if test and not tree.defines(test, path):
                yield FalseTick(task, "test", f"{path}::{test}")
        elif _is_promised(path, before, tree) and not tree.ignores(path):
            yield FalseTick(task, "folder" if path.endswith("/") else "file", path)


def _is_promised(path: str, before: str, tree: _Tree) -> bool:
    """Whether the task speaks of a file of this repository, and not of one that the program reads or writes."""
    if _CODE.search(path):
        return not _PRODUCT.fullmatch(path) and not any(map(_CODE.search, path.split("/")[:-1]))
    if not (path.endswith("/") or has_source_name(path)) or basename(path).startswith("."):
        return False
    top, _, rest = path.partition("/")
    rooted = bool(rest) and not top.startswith(".") and tree.has(f"{top}/")
    return bool(_MAKES.search(before) or (rooted and _PUTS.search(before)))
