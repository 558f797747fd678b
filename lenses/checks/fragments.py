"""Making code of a bare patch's hunks, which start and stop anywhere: even inside a comment or a string."""

import ast
import re
import warnings
from collections.abc import Container, Iterator
from textwrap import dedent

from .languages import PYTHON, Language

_LONGEST_STATEMENT = 12
_DEEPEST = 50
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_STRING = r"""(?P<long>"{3}|'{3}|`)[\s\S]*?(?P=long)|(?P<quote>["'])(?:\\.|[^\\\n]){0,500}?(?P=quote)"""
_OPENS_STRING = re.compile(r"(^|[=(\[{,:+?>]|\breturn)\s*[A-Za-z]{0,4}$")
_AFTER_STRING = re.compile(r"\s*($|[),;\]]|\.\w+\(|% |\+ )")


def blocks(text: str, added: Container[int], language: Language) -> Iterator[tuple[int, str]]:
    """Each run of known lines that holds an added one, with the number of its first line."""
    line = 1
    done = 0
    # Unknown lines are blank, and code seldom has three blank lines in a row.
    for run in re.finditer(r"[^\n]+(?:\n{1,3}[^\n]+)*", text):
        line += text.count("\n", done, run.start())
        done = run.start()
        if any(number in added for number in range(line, line + run[0].count("\n") + 1)):
            yield line, _bracketed(_balanced(run[0], language), language)


def _balanced(block: str, language: Language) -> str:
    """Blanks the end of a comment or string that began before the block, and closes one that runs past it."""
    if language is not PYTHON:
        closing = re.search(r"(?m)\*/[ \t]*$", block)
        if closing and "/*" not in block[: closing.start()]:
            block = _blank(block, closing.end())
        block = re.sub(r"(?m)^[ \t]*\*( .*)?$", "", block)
        if re.search(r"(?m)^[ \t]*/\*", block.rpartition("*/")[2]):
            block += "*/"
    quote = "`" if language.name in ("javascript", "go") else '"""'
    if language is PYTHON and quote not in block:
        quote = "'''"
    if quote not in block:
        return block
    if _starts_inside(block, quote):
        block = _blank(block, block.index(quote) + len(quote))
    return block + quote * (block.count(quote) % 2)


def _bracketed(block: str, language: Language) -> str:
    """Ends a statement at each bracket that was opened before the block, and closes those left open at its end."""
    comment = r"#.*" if language is PYTHON else r"//.*|/\*[\s\S]*?\*/"
    opened: list[str] = []

    def mend(token: re.Match[str]) -> str:
        if token[0] in _CLOSER:
            opened.append(_CLOSER[token[0]])
        elif token[0] in _CLOSER.values():
            if not opened:
                return " " if language is PYTHON else ";"
            opened.pop()
        return token[0]

    return re.sub(rf"{comment}|{_STRING}|[()\[\]{{}}]", mend, block) + "\n" + "".join(reversed(opened[-_DEEPEST:]))


def _starts_inside(block: str, quote: str) -> bool:
    before, _, after = block.partition(quote)
    if not _AFTER_STRING.match(after.split("\n", 1)[0]):
        return False
    if before.rpartition("\n")[2].strip():
        return not _OPENS_STRING.search(before.rpartition("\n")[2][-200:])
    # Alone on its line, it opens a docstring or an argument only after the line that announces one.
    return not before.rstrip().endswith((":", "(", ",", "="))


def _blank(block: str, end: int) -> str:
    return "\n" * block.count("\n", 0, end) + block[end:]


def python_statements(text: str, added: Container[int]) -> str:
    """A module of the statements that parse by themselves, each unindented, on its own line number."""
    module = [""] * (text.count("\n") + 1)
    for first, block in blocks(text, added, PYTHON):
        lines = block.split("\n")[:-1]
        start = 0
        while start < len(lines):
            statement = _statement(lines[start : start + _LONGEST_STATEMENT])
            module[first - 1 + start : first - 1 + start + len(statement)] = statement
            start += len(statement)
    return "\n".join(module)


def _statement(lines: list[str]) -> list[str]:
    for length in range(1, len(lines) + 1):
        code = dedent("\n".join(lines[:length])).lstrip(" \t")
        code = re.sub(r"^(el(?=if )|(return|yield|await) )", "", code)
        code += " pass" if code.rstrip().endswith(":") else ""
        if _parses(code):
            return code.split("\n")
        if code.count("(") + code.count("[") + code.count("{") <= sum(map(code.count, ")]}")) and '"""' not in code:
            break
    return [""]


def _parses(code: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True
