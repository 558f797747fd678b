"""The ast-grep rules. Run as a program, it checks the one file on its standard input."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, cast

from ast_grep_py import Config, SgNode, SgRoot

from ..source import Source
from .bindings import Bindings
from .fragments import blocks
from .hit import CheckError, Hit
from .languages import Language, language_of
from .rulebook import Matcher, Rule, rules
from .sql import injected
from .strings import HARMLESS, Hole, Layout, Origin

_NEAR = 12  # lines around an added one in which a rule's cue is looked for
# Time can grow with the square of a file's nesting, and native code cannot be interrupted. So a file longer than this
# is checked in a process that can be ended.
_LONG = 50_000
_SECONDS = 60


def check(source: Source, text: str, language: Language) -> list[Hit]:
    matchers = _cued(source, text, language)
    if matchers and len(text) > _LONG:
        return _check_apart(source, text)
    return _match(source, text, language, matchers) if matchers else []


def _check_apart(source: Source, text: str) -> list[Hit]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],  # -P: no import from the folder under review
            input=json.dumps([source.path, list(source.added.items()), text, source.whole]).encode(),
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CheckError(f"the ast-grep rules took over {_SECONDS} s on {source.path}") from None
    except OSError as error:
        raise CheckError(f"{_failure(source)}{error}") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        cause = said.removeprefix(_failure(source)) or f"they ended with status {done.returncode}"
        raise CheckError(_failure(source) + cause)
    return [Hit(**fields) for fields in json.loads(done.stdout.splitlines()[-1])]


def _serve() -> None:
    path, added, text, whole = json.load(sys.stdin.buffer)
    source, language = Source(path, dict(added), (), lambda: text, whole), language_of(path, text)
    try:
        hits = _match(source, text, language, _cued(source, text, language)) if language else []
    except CheckError as error:
        sys.exit(str(error))
    print(json.dumps([asdict(hit) for hit in hits]))


def _failure(source: Source) -> str:
    return f"the ast-grep rules could not run on {source.path}: "


def _cued(source: Source, text: str, language: Language) -> list[tuple[Rule, Matcher]]:
    near = _near_added(source, text)
    return [
        (rule, matcher)
        for rule in rules()
        if rule.covers(source.path)
        for matcher in rule.matchers
        if language.name in matcher.languages
        and (source.whole or not matcher.whole)
        and re.search(matcher.needs, near)
        and (not source.whole or re.search(matcher.imports, text))
    ]


def _match(source: Source, text: str, language: Language, matchers: list[tuple[Rule, Matcher]]) -> list[Hit]:
    hits: list[Hit] = []
    try:
        for first, code in [(1, text)] if source.whole else blocks(text, source.added, language):
            root = SgRoot(code.encode(errors="replace").decode(), language.grammar).root()
            bindings = Bindings(root, language)
            for rule, matcher in matchers:
                nodes = root.find_all(cast(Config, {"rule": _for_grammar(matcher.rule, language)}))
                hits += _hits(source, first, rule, matcher, nodes, bindings)
    except RuntimeError as error:  # ast-grep's own, and RecursionError
        raise CheckError(_failure(source) + str(error).splitlines()[0]) from error
    return hits


def _near_added(source: Source, text: str) -> str:
    lines = text.split("\n")
    near: list[str] = []
    done = 0
    for number in sorted(source.added):
        near += lines[max(done, number - 1 - _NEAR) : number + _NEAR]
        done = number + _NEAR
    return "\n".join(near)


def _for_grammar(rule: Any, language: Language) -> Any:
    return {**rule, "kind": language.string} if rule.get("kind") == "STRING" else rule


def _hits(
    source: Source, first: int, rule: Rule, matcher: Matcher, nodes: list[SgNode], bindings: Bindings
) -> Iterator[Hit]:
    covered = 0
    blamed: set[int] = set()
    for node in nodes:
        # The parts of a sum match as well as the sum, and are the same defect.
        if node.range().end.index <= covered or _is_partial_sum(node) or _is_doctest(node, source, first):
            continue
        holes = _holes(node, matcher, bindings)
        if matcher.when == "sql" and holes:
            covered = node.range().end.index
        if matcher.when != "always" and not holes:
            continue
        # The first added line among those that make the defect; not just any line of a long call.
        places = [node, *filter(None, [node.get_match("AT")]), *(hole.node for hole in holes)]
        lines = [line for place in places if (line := first + place.range().start.line) in source.added]
        variables = {hole.node.range().start.index for hole in holes}
        if lines and not (variables and variables <= blamed):
            blamed |= variables
            yield rule.hit(source.path, lines[0], rule.explain(_code(node, matcher), _describe(holes)))


def _holes(node: SgNode, matcher: Matcher, bindings: Bindings) -> list[Hole]:
    if matcher.when == "always":
        return []
    given = node.get_match("VALUE")
    if given and (given.kind() == "array_creation_expression" or _is_array(given, bindings)):
        return []  # Java's exec(String[]) takes arguments, not a command line
    layout = Layout(bindings)
    parts = [part for name in ("VALUE", "MORE") if (value := node.get_match(name)) for part in layout.parts(value)]
    if matcher.when == "sql":
        return injected(node, parts)
    holes = [part for part in parts if isinstance(part, Hole)]
    if given and not holes and HARMLESS not in parts and _is_global_variable(given, bindings):
        return [Hole(given, Origin.caller)]
    return holes


def _is_global_variable(name: SgNode, bindings: Bindings) -> bool:
    """In Python, any importer can set one, whatever it starts as. Capitals say that none should."""
    if name.kind() != "identifier" or name.text().isupper():
        return False
    assignments = [binding.value.parent() for binding in bindings.of(name) if binding.value]
    return any(node and node.kind() == "assignment" and node.range().start.column == 0 for node in assignments)


def _is_array(name: SgNode, bindings: Bindings) -> bool:
    return name.kind() == "identifier" and any(binding.type == "String[]" for binding in bindings.of(name))


def _is_partial_sum(node: SgNode) -> bool:
    outer = node.parent()
    return all(part and (sign := part.field("operator")) and sign.text() == "+" for part in (node, outer))


def _is_doctest(node: SgNode, source: Source, first: int) -> bool:
    """A fragment can lie wholly inside a docstring."""
    return source.added.get(first + node.range().start.line, "").lstrip().startswith(">>> ")


def _code(node: SgNode, matcher: Matcher) -> str:
    if matcher.rule.get("kind") == "STRING":
        node = next((outer for outer in node.ancestors()[:2] if outer.field("arguments")), node.parent() or node)
    return " ".join(node.text().split())


def _describe(holes: list[Hole]) -> str:
    name = holes[0].node.text() if holes else ""
    return f"`{name}`" if re.fullmatch(r"[\w.]{1,60}", name) else "a variable"


if __name__ == "__main__":
    _serve()
