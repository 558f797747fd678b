"""An expression that builds a string, laid out as its fixed text and the variables in it."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from ast_grep_py import SgNode

from .bindings import Bindings


class Origin(IntEnum):
    program = 0  # a field, or the result of a call
    caller = 1  # a parameter, or a name that is not bound in sight
    request = 2


class Hole(NamedTuple):
    node: SgNode
    origin: Origin


Part = str | Hole
HARMLESS = "0"  # stands for a value that cannot carry syntax: a number, a constant, something quoted

_STRINGS = {"string", "template_string", "interpreted_string_literal", "raw_string_literal", "string_literal"}
_SLOTS = {"interpolation", "template_substitution"}
_WRAPPERS = {
    *("parenthesized_expression", "concatenated_string", "expression_list", "list", "tuple", "array", "set"),
    *("array_initializer", "literal_value", "literal_element", "spread_element", "list_splat", "variadic_argument"),
}
_CHOICES = {"conditional_expression", "ternary_expression"}
_CALLS = {"call", "call_expression", "method_invocation"}
_LITERAL = re.compile(r"integer|float|number|true|false|none|null|nil|comment|\w+_literal(?<!composite_literal)")
_CONSTANT = re.compile(
    r"(\w+\.)*_?[A-Z][A-Z0-9_]+(\.value)?|__\w+__|__dirname|__filename|sys\.executable|process\.(execPath|platform)"
    r"|[\w.]+\.(length|size|pid)"
)
_SAFE_CALL = re.compile(
    r"(^|\.)(int|float|len|round|Number|parse(Int|Float|Long)|Itoa|FormatInt|toFixed|size|getpid|isoformat|strftime"
    r"|uuid4|randomUUID|now|Identifier|Literal)$|^Math\.|^shlex\.|(?i:(?<!un)quote|(?<!un)escape|saniti[sz]e|placeholder|bind_?var)"
)
_SAFE_NAME = re.compile(r"(?i)placeholder|bind_?var|qmarks|question_?marks|(?<!un)(escaped|quoted|saniti[sz]ed|safe)")
_NUMERIC = re.compile(r"u?int\d*|float\d*|long|short|double|bool(ean)?|Integer|Long|Double|(uuid\.)?UUID")
_REQUEST = re.compile(
    r"\b(request|req)\.(args|form|values|json|get_json|GET|POST|data|query\w*|params|body|headers|cookies)\b"
    r"|\bargv\b|\binput\(|\br\.(URL|Form|PostForm)|\.(getParameter|Param)\("
)
_PERCENT = re.compile(r"%%|%(?:\((\w+)\))?[-+#0-9.]*([a-zA-Z])")
_BRACES = re.compile(r"\{\{|\{(\w*)[^{}]*\}")
_JOINERS = ("path.join", "string.join", "strings.join")
_DEPTH = 4  # how many names are followed to their values
_STEPS = 2_000


class Layout:
    """Lays out one expression, with a bound on the work that names referring to each other can cause."""

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._steps = 0

    def parts(self, node: SgNode, depth: int = 0) -> list[Part]:
        self._steps += 1
        kind = node.kind()
        if self._steps > _STEPS:
            return [HARMLESS]
        if kind in _STRINGS:
            return list(self._string(node, depth))
        if _LITERAL.fullmatch(kind):
            return [] if kind == "comment" else [HARMLESS]
        if kind in _WRAPPERS:
            return self._all(node.named_children(), depth)
        if kind in ("array_creation_expression", "composite_literal", "as_expression", "non_null_expression"):
            return self.parts(node.field("value") or node.field("body") or node.named_children()[0], depth)
        if kind in _CHOICES:
            children = node.named_children()
            return self._all(children[::2] if kind == "conditional_expression" else children[1:], depth)
        if kind in ("binary_operator", "binary_expression", "boolean_operator"):
            return self._operation(node, depth)
        if kind in _CALLS:
            return self._call(node, depth)
        if kind == "identifier":
            return self._name(node, depth)
        if kind in ("dictionary", "object"):
            return self._all([pair.field("value") or pair for pair in node.named_children()], depth)
        return self._member(node, depth)

    def _all(self, nodes: list[SgNode], depth: int) -> list[Part]:
        return [part for node in nodes for part in self.parts(node, depth)]

    def _string(self, node: SgNode, depth: int) -> Iterator[Part]:
        for child in node.named_children():
            if child.kind() in _SLOTS:
                numeric = re.search(r":[\d.,]*[df]\}$", child.text())
                yield from [HARMLESS] if numeric else self._all(child.named_children()[:1], depth)
            elif child.kind() not in ("string_start", "string_end"):
                yield re.sub(r"\\[nrt]", " ", child.text()).replace("\\", "")

    def _operation(self, node: SgNode, depth: int) -> list[Part]:
        # A long sum leans left, and is walked without recursion.
        operands: list[SgNode] = []
        while (sign := node.field("operator")) and sign.text() in ("+", "or", "||", "??"):
            operands.append(node.named_children()[-1])
            node = node.named_children()[0]
        if operands:
            return self._all([node, *reversed(operands)], depth)
        left, right = node.named_children()[0], node.named_children()[-1]
        if sign and sign.text() == "%" and node.kind() == "binary_operator":
            values = right.named_children() if right.kind() in ("tuple", "dictionary") else [right]
            return self._filled(left, values, _PERCENT, depth)
        return self._all([left, right], depth) if sign and sign.text() == "/" else [HARMLESS]

    def _call(self, node: SgNode, depth: int) -> list[Part]:
        listed = node.field("arguments")
        arguments = [child for child in listed.named_children() if child.kind() != "comment"] if listed else []
        function = node.field("function") or node
        callee = node.text().removesuffix(listed.text() if listed else "")
        method = callee.rpartition(".")[2].strip()
        receiver = function.field("object")
        if callee in ("fmt.Sprintf", "String.format") and arguments:
            return self._filled(arguments[0], arguments[1:], _PERCENT, depth)
        if receiver and method in ("format", "formatted"):
            return self._filled(receiver, arguments, _BRACES if method == "format" else _PERCENT, depth)
        if _SAFE_CALL.search(method) or _SAFE_CALL.search(callee[:40].split("(")[0]):
            return [HARMLESS]
        if method.lower() in ("join", "repeat", "ncopies", "map", "fill"):
            # A list of placeholders, one for each value.
            if re.search(r"""["'`](,? ?\(?(\?|%s)[?%s, )]*|\$.*|:\w*\{.*)["'`]""", node.text()):
                return [HARMLESS]
            if method.lower() == "join":
                items = [receiver] if receiver and not callee.lower().endswith(_JOINERS) else []
                return self._all([item for item in (*items, *arguments) if not _is_separator(item)], depth)
        if receiver and method in ("strip", "trim", "lower", "upper", "toString", "concat", "split"):
            return self._all([receiver, *arguments], depth)
        if callee in ("str", "String", "String.valueOf", "dedent", "textwrap.dedent"):
            return self._all(arguments, depth)
        return [Hole(node, Origin.request if _REQUEST.search(node.text()) else Origin.program)]

    def _filled(self, template: SgNode, values: list[SgNode], slot: re.Pattern[str], depth: int) -> list[Part]:
        named = {
            key.text().strip("'\""): given
            for value in values
            if value.kind() in ("keyword_argument", "pair")
            and (key := value.field("name") or value.field("key"))
            and (given := value.field("value"))
        }
        unused = iter(values)
        parts: list[Part] = []
        for part in self.parts(template, depth):
            if isinstance(part, Hole):
                parts.append(part)
                continue
            done = 0
            for found in slot.finditer(part):
                if found[0] in ("%%", "{{", "%n"):
                    continue
                key = found[1] or ""
                value = values[int(key)] if key.isdecimal() and int(key) < len(values) else named.get(key)
                value = value or next(unused, values[-1] if values else None)
                numeric = re.search(r"%[-+#0-9.]*[dfit]$|\)[df]$|:[\d.]*[df]\}$", found[0])
                parts += [
                    part[done : found.start()],
                    *(self.parts(value, depth) if value and not numeric else HARMLESS),
                ]
                done = found.end()
            parts.append(part[done:])
        return parts

    def _name(self, node: SgNode, depth: int) -> list[Part]:
        name = node.text()
        bindings = self._bindings.of(node)
        values = [binding.value for binding in bindings if binding.value]
        if _SAFE_NAME.search(name) or any(_NUMERIC.fullmatch(binding.type) for binding in bindings):
            return [HARMLESS]
        if len(values) < len(bindings):
            return [Hole(node, Origin.caller)]
        constant = _CONSTANT.fullmatch(name) and not any(_REQUEST.search(value.text()) for value in values)
        if not values or depth >= _DEPTH:
            return [HARMLESS if constant else Hole(node, Origin.program if values else Origin.caller)]
        parts = self._all(values, depth + 1)
        if constant:
            return [HARMLESS if isinstance(part, Hole) else part for part in parts]
        # The name stands where the defect is; its value may have been worked out far away.
        holes = [part for part in parts if isinstance(part, Hole)]
        if holes and len(holes) == len(parts):
            return [Hole(node, max(hole.origin for hole in holes))]
        return parts

    def _member(self, node: SgNode, depth: int) -> list[Part]:
        text = node.text()
        if _REQUEST.search(text):
            return [Hole(node, Origin.request)]
        if _CONSTANT.fullmatch(text) or _SAFE_NAME.search(text):
            return [HARMLESS]
        owner = node.field("object") or node.field("operand") or node.field("value")
        # One of a table of constants is a constant.
        if owner and owner.kind() == "identifier" and not any(isinstance(p, Hole) for p in self._name(owner, depth)):
            return [HARMLESS]
        return [Hole(node, Origin.program)]


def _is_separator(node: SgNode) -> bool:
    return node.kind() in _STRINGS and len(node.text()) <= len("' AND '")
