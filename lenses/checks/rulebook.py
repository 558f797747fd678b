"""The rules, read from their YAML files. A rule is one kind of defect, whichever tool and language it is found in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml

from ..paths import is_test
from .hit import Hit, Severity


@dataclass(frozen=True, slots=True)
class Matcher:
    languages: Sequence[str]
    needs: str  # a regular expression; a file is parsed only if this occurs near an added line
    rule: Mapping[str, Any]  # for ast-grep. It may capture $VALUE and $MORE, the input, and $AT, a part to blame.
    when: Literal["always", "variable", "sql"] = "always"  # what must hold of the input
    imports: str = ""  # a regular expression that a whole file must match
    whole: bool = False  # a fragment could be misread


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    lens: str
    severity: Severity
    title: str
    evidence: str = ""
    ruff: Sequence[str] = ()
    unless: str = ""
    whole: bool = False
    matchers: Sequence[Matcher] = ()

    def covers(self, path: str) -> bool:
        """Tests run shells and build queries from values of their own."""
        return self.lens != "security" or not is_test(path)

    def hit(self, path: str, line: int, evidence: str) -> Hit:
        return Hit(self.name, self.lens, path, line, self.severity, self.title, evidence)

    def explain(self, code: str, value: str = "a variable") -> str:
        return self.evidence.format(code=code.strip().split("\n", 1)[0], value=value)


@cache
def rules() -> tuple[Rule, ...]:
    folder = Path(__file__).parent
    fields = {file.stem: _read(file) for file in sorted((folder / "rules").glob("*.yaml"))} | _read(
        folder / "ruff.yaml"
    )
    return tuple(
        Rule(name=name, **{**rule, "matchers": [Matcher(**matcher) for matcher in rule.get("matchers", ())]})
        for name, rule in fields.items()
    )


def _read(file: Path) -> dict[str, Any]:
    return dict(yaml.load(file.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
