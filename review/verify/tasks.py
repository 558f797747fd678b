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

# Full-width punctuation ends a word too: no space follows it.
_WORD = re.compile("[^\\s`'\"(),;|\u3001\u3002\uff08\uff09\uff0c\uff1a]+")
_PATH = re.compile(r"[\w.@+-]+(?:/[\w.@+\[\]-]+)*/?")
_PLACEHOLDER = re.compile(r"\][\w-]|(?<![A-Za-z])(?:x{2,}|X{2,}|N{3,}|YYYY)(?![A-Za-z])")
_CODE = re.compile(
    r"\w\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|cc|cpp|hpp|cs|swift|dart|rb|php|exs?|sh|sql)\Z"
)
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|next|vue|nuxt|express|three|d3|chart)\.js")
_TEST = re.compile(r"test_\w{2,}|Test[A-Z]\w+")
_NOT_A_TEST = {"TestCase", "TestClient", "TestBed", "TestServer", "TestFlight", "TestContainers", "TestNG"}
# Not "writes" or "creates", which is what the program does.
_MAKES = re.compile(r"(?i)\b(?:create|add|write|update|implement|edit)d?(?: (?:a|an|the|new|file|folder))* [`'\"]?\Z")
_PUTS = re.compile(r"(?i)\b(?:in|to|at|under|into) [`'\"]?\Z")
_SAVES = re.compile(r"(?i)\b(?:writes|creates|saves?|stores|outputs|emits?|write(?! (?:\w+ )*(?:tests?|doc\w*)\b))\b")
_LISTS = re.compile(r"[`'\"]? to\b")  # "Add x.md to the allowlist"
_UNMAKES = re.compile(
    r"(?i)\b(?:remov|delet|drop|renam|mov|replac|migrat)(?:e|es|ed|ing)?\b(?:(?! (?:in|to|into|with|and|then) )[^;])*\Z"
    r"|\b(?:no|not|without|e\.g\.|such as|instead of|like|legacy|old|former)[ ,]+[`'\"]?\Z"
)
_OR = re.compile(r"[`'\" ,(]+or [`'\"]?")
_BUILT = re.compile(r"(?i)generat|ignor|build|compil|bundl|local|secret|(?<!\w)(?:dist|out|target|gen|node_modules)/")


@dataclass(frozen=True, slots=True)
class FalseTick:
    task: Task
    kind: str  # "file", "folder" or "test"
    name: str
    ignored: bool = False  # it may well be on the author's disk
    namesake: str = ""  # a file of that name in another folder

    def __str__(self) -> str:
        fault = "is not in the repository, because .gitignore keeps it out" if self.ignored else "does not exist"
        hint = f", though {self.namesake} does" if self.namesake and not self.ignored else ""
        return f"A ticked task names the {self.kind} {self.name}, which {fault}{hint}"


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
        """Tasks often leave out the leading folders, and say .js for any of its dialects."""
        stem = path.rstrip("/")
        dialects = [f"/{stem[:-3]}.{suffix}\n" for suffix in ("ts", "mjs", "cjs")] if stem.endswith(".js") else []
        return any(ending in self._listing for ending in (f"/{stem}\n", f"/{stem}/", *dialects))

    def namesake(self, path: str) -> str:
        found = [name for name in self._change.new.paths() if basename(name) == basename(path)]
        return found[0] if len(found) == 1 else ""

    def ignores(self, path: str) -> bool:
        """By the change's own .gitignore files: the checkout may hold another revision, or none."""
        from pathspec import GitIgnoreSpec

        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            rules = self._change.new.text("/".join([*parts[:depth], ".gitignore"])) or ""
            try:
                ruling = GitIgnoreSpec.from_lines(rules.lstrip("\ufeff").split("\n")).check_file(
                    "/".join(parts[depth:])
                )
            except (ValueError, re.error):
                continue
            if ruling.include is not None:
                return ruling.include
        return False

    def depends_on(self, package: str) -> bool:
        manifests = (name for name in self._change.new.paths() if basename(name) == "package.json")
        return any(f'"{package}"' in (self._change.new.text(name) or "") for name in manifests)

    def defines(self, test: str, path: str = "") -> bool:
        snapshot, word = self._change.new, re.compile(rf"(?<!\w){re.escape(test)}(?!\w)")
        holders = (name for name in snapshot.containing([test]) if f"/{name}".endswith(f"/{path}") or not path)
        return any(word.search(snapshot.text(name) or "") for name in holders if not name.lower().endswith(MARKDOWN))

    def has_module(self, name: str) -> bool:
        return f"/{name}." in self._listing or f"/{name}/" in self._listing


def _missing(task: Task, tree: _Tree) -> Iterator[FalseTick]:
    text = re.sub(r"\]\(", "] (", task.text)
    for found in _WORD.finditer(text):
        word, path, test = _parts(found[0])
        named_test = bool(_TEST.fullmatch(word)) and word not in _NOT_A_TEST
        named_path = bool(_PATH.fullmatch(path) and re.search(r"[./]", path)) and ".." not in path
        before, after = text[: found.start()], text[found.end() :]
        if not (named_test or named_path) or _UNMAKES.search(before):
            continue
        if named_test:
            if not (tree.has_module(word) or tree.defines(word)):
                yield FalseTick(task, "test", word)
        elif tree.has(path):
            if test and not tree.defines(test, path):
                yield FalseTick(task, "test", f"{path}::{test}")
        elif _is_promised(path, before, after, tree) and not any(map(tree.has, _alternatives(before, after))):
            # Ignored files are mostly built or local. Written code that is ignored never reaches anyone else.
            ignored = tree.ignores(path)
            if not ignored or (_CODE.search(path) and not _BUILT.search(text)):
                yield FalseTick(task, "folder" if path.endswith("/") else "file", path, ignored, tree.namesake(path))


def _parts(written: str) -> tuple[str, str, str]:
    """The word without its punctuation, the path without its line or anchor, and the test after `::`."""
    word, *tests = written.strip("[]").rstrip(".:!?").replace("\\", "/").split("::")
    path = re.sub(r"(?::\d[\d:-]*|#[\w-]+|(?<=\w):\w+)\Z", "", word).removeprefix("./").lstrip("/")
    return word, path, re.sub(r"\W.*", "", tests[-1]) if tests else ""


def _alternatives(before: str, after: str) -> list[str]:
    """In "a.py (or b.py)", either will do."""
    earlier = re.search(rf"({_WORD.pattern}){_OR.pattern}\Z", before)
    later = re.match(rf"{_OR.pattern}({_WORD.pattern})", after)
    return [_parts(found[1])[1] for found in (earlier, later) if found and "." in found[1].rstrip(".")]


def _is_promised(path: str, before: str, after: str, tree: _Tree) -> bool:
    """Whether the task speaks of a file of this repository, and not of one that the program reads or writes."""
    if _PLACEHOLDER.search(path):
        return False
    if _CODE.search(path):
        package = path.endswith(".js") and (_PRODUCT.fullmatch(path) or tree.depends_on(path))
        return not package and not any(map(_CODE.search, path.split("/")[:-1]))
    if not (path.endswith("/") or has_source_name(path)) or basename(path.rstrip("/")).startswith("."):
        return False
    if _MAKES.search(before):
        return "/" in path or not _LISTS.match(after)
    top, _, rest = path.partition("/")
    rooted = bool(rest) and not top.startswith(".") and tree.has(f"{top}/")
    return rooted and bool(_PUTS.search(before)) and not _SAVES.search(before)
