"""What a name was given, within one file. Enough to tell a constant from a variable; not a data-flow analysis."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from .languages import Language

# A kind of node, with its fields for the name and the value.
_ASSIGNING = {
    "python": {
        "assignment": ("left", "right"),
        "augmented_assignment": ("left", "right"),
        "named_expression": ("name", "value"),
        "for_statement": ("left", "right"),
        "for_in_clause": ("left", "right"),
    },
    "javascript": {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "augmented_assignment_expression": ("left", "right"),
        "for_in_statement": ("left", "right"),
    },
    "go": {
        "short_var_declaration": ("left", "right"),
        "assignment_statement": ("left", "right"),
        "var_spec": ("name", "value"),
        "const_spec": ("name", "value"),
        "range_clause": ("left", "right"),
    },
    "java": {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "enhanced_for_statement": ("name", "value"),
    },
}
_FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("method_definition", "method_declaration", "constructor_declaration", "func_literal", "lambda_expression"),
}
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_NOT_NAMES = ("attribute", "subscript", "member_expression", "subscript_expression", "selector_expression")


class Binding(NamedTuple):
    value: SgNode | None  # None for a parameter
    type: str  # as declared, in the languages that enforce it


class Bindings:
    def __init__(self, root: SgNode, language: Language) -> None:
        self._root = root
        self._assigning = _ASSIGNING[language.name]
        self._typed = language.name in ("go", "java")

    def of(self, name: SgNode) -> list[Binding]:
        """From the innermost function that binds the name, or else the file."""
        text = name.text()
        for scope in (*(node for node in name.ancestors() if node.kind() in _FUNCTIONS), None):
            found = [*self._parameters(scope, text), *self._assignments.get((_key(scope), text), ())]
            if found:
                return found
        return []

    def _parameters(self, function: SgNode | None, name: str) -> Iterator[Binding]:
        listed = function and (function.field("parameters") or function.field("parameter"))
        for parameter in (listed.named_children() or [listed]) if listed else ():
            if any(found == name for found in _names(parameter)):
                yield Binding(None, self._type(parameter))

    @cached_property
    def _assignments(self) -> dict[tuple[int, str], list[Binding]]:
        found = defaultdict(list)
        for node in self._root.find_all(any=[{"kind": kind} for kind in self._assigning]):
            target, value = map(node.field, self._assigning[node.kind()])
            if target and value:
                scope = next((outer for outer in node.ancestors() if outer.kind() in _FUNCTIONS), None)
                for name in _names(target):
                    found[_key(scope), name].append(Binding(value, self._type(node) or self._type(node.parent())))
        return found

    def _type(self, declaration: SgNode | None) -> str:
        declared = declaration.field("type") if declaration and self._typed else None
        return declared.text() if declared else ""


def _key(scope: SgNode | None) -> int:
    return scope.range().start.index if scope else -1


def _names(target: SgNode) -> Iterator[str]:
    if target.kind() in _NAMES:
        yield target.text()
    elif target.kind() not in _NOT_NAMES:
        default = target.field("value") if target.kind() != "pair_pattern" else None
        for child in target.named_children():
            if not default or child.range().start.index != default.range().start.index:
                yield from _names(child)
