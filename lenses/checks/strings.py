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
    r"|bind|uuid4|randomUUID|now|Identifier|Literal)$|^Math\.|^shlex\.|(?i:(?<!un)quote|(?<!un)escape|saniti[sz]e|placeholder|bind_?var)"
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
_MOST_VALUES = 20
_STEPS = 2_000


class Layout:
    """Lays out one expression, with a bound on the work that names referring to each other can cause."""

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._steps = 0
        self._following: list[str] = []

    def parts(self, node: SgNode) -> list[Part]:
        self._steps += 1
        kind = node.kind()
        if self._steps > _STEPS:
            return [Hole(node, Origin.program)]
        if kind in _STRINGS:
            return list(self._string(node))
        if _LITERAL.fullmatch(kind):
            return [] if kind == "comment" else [HARMLESS]
        if kind in _WRAPPERS:
            return self._all(node.named_children())
        if kind in ("array_creation_expression", "composite_literal", "as_expression", "non_null_expression"):
            return self.parts(node.field("value") or node.field("body") or node.named_children()[0])
        if kind in _CHOICES:
            children = node.named_children()
            return self._all(children[::2] if kind == "conditional_expression" else children[1:])
        if kind in ("binary_operator", "binary_expression", "boolean_operator"):
            return self._operation(node)
        if kind in _CALLS:
            return self._call(node)
        if kind == "identifier":
            return self._name(node)
        if kind in ("dictionary", "object"):
            return self._all([pair.field("value") or pair for pair in node.named_children()])
        return self._member(node)

    def _all(self, nodes: list[SgNode]) -> list[Part]:
        return [part for node in nodes for part in self.parts(node)]

    def _string(self, node: SgNode) -> Iterator[Part]:
        for child in node.named_children():
            if child.kind() in _SLOTS:
                numeric = re.search(r":[\d.,]*[df]\}$", child.text())
                yield from [HARMLESS] if numeric else self._all(child.named_children()[:1])
            elif child.kind() not in ("string_start", "string_end"):
                yield re.sub(r"\\[nrt]", " ", child.text()).replace("\\", "")

    def _operation(self, node: SgNode) -> list[Part]:
        # A long sum leans left, and is walked without recursion.
        operands: list[SgNode] = []
        while (sign := node.field("operator")) and sign.text() in ("+", "or", "||", "??"):
            operands.append(node.named_children()[-1])
            node = node.named_children()[0]
        if operands:
            return self._all([node, *reversed(operands)])
        left, right = node.named_children()[0], node.named_children()[-1]
        if sign and sign.text() == "%" and node.kind() == "binary_operator":
            values = right.named_children() if right.kind() in ("tuple", "dictionary") else [right]
            return self._filled(left, values, _PERCENT)
        return self._all([left, right]) if sign and sign.text() == "/" else [HARMLESS]

    def _call(self, node: SgNode) -> list[Part]:
        listed = node.field("arguments")
        arguments = [child for child in listed.named_children() if child.kind() != "comment"] if listed else []
        function = node.field("function") or node
        callee = node.text().removesuffix(listed.text() if listed else "")
        method = callee.rpartition(".")[2].strip()
        receiver = function.field("object")
        if callee in ("fmt.Sprintf", "String.format") and arguments:
            return self._filled(arguments[0], arguments[1:], _PERCENT)
        if receiver and method in ("format", "formatted"):
            return self._filled(receiver, arguments, _BRACES if method == "format" else _PERCENT)
        if _SAFE_CALL.search(method) or _SAFE_CALL.search(callee[:40].split("(")[0]):
            return [HARMLESS]
        if method.lower() in ("join", "repeat", "ncopies", "map", "fill"):
            # A list of placeholders, one for each value.
            if re.search(r"""["'`](,? ?\(?(\?|%s)[?%s, )]*|\$.*|:\w*\{.*)["'`]""", node.text()):
                return [HARMLESS]
            if method.lower() == "join":
                items = [receiver] if receiver and not callee.lower().endswith(_JOINERS) else []
                return self._all([item for item in (*items, *arguments) if not _is_separator(item)])
        if receiver and method in ("strip", "trim", "lower", "upper", "toString", "concat", "split"):
            return self._all([receiver, *arguments])
        if callee in ("str", "String", "String.valueOf", "dedent", "textwrap.dedent"):
            return self._all(arguments)
        return [Hole(node, Origin.request if _REQUEST.search(node.text()) else Origin.program)]

    def _filled(self, template: SgNode, values: list[SgNode], slot: re.Pattern[str]) -> list[Part]:
        named = {
            key.text().strip("'\""): given
            for value in values
            if value.kind() in ("keyword_argument", "pair")
            and (key := value.field("name") or value.field("key"))
            and (given := value.field("value"))
        }
        unused = iter(values)
        parts: list[Part] = []
        for part in self.parts(template):
            if isinstance(part, Hole):
                parts.append(part)
                continue
            done = 0
            for found in slot.finditer(part):
                if found[0] in ("%%", "{{", "%n"):
                    continue
                label = found[1] or ""
                value = values[int(label)] if label.isdecimal() and int(label) < len(values) else named.get(label)
                value = value or next(unused, values[-1] if values else None)
                numeric = re.search(r"%[-+#0-9.]*[dfit]$|\)[df]$|:[\d.]*[df]\}$", found[0])
                parts += [
                    part[done : found.start()],
                    *(self.parts(value) if value and not numeric else HARMLESS),
                ]
                done = found.end()
            parts.append(part[done:])
        return parts

    def _name(self, node: SgNode) -> list[Part]:
        name = node.text()
        if name in self._following:
            return []  # as in `query = query + clause`; its other values are being laid out already
        bindings = self._bindings.of(node)
        values = [binding.value for binding in bindings if binding.value]
        if _SAFE_NAME.search(name) or any(_NUMERIC.fullmatch(binding.type) for binding in bindings):
            return [HARMLESS]
        if len(values) < len(bindings):
            return [Hole(node, Origin.caller)]
        constant = _CONSTANT.fullmatch(name) and not any(
            _REQUEST.search(value.text()) for value in values[:_MOST_VALUES]
        )
        if not values or len(values) > _MOST_VALUES or len(self._following) >= _DEPTH:
            return [HARMLESS if constant else Hole(node, Origin.program if values else Origin.caller)]
        self._following.append(name)
        parts = self._all(values)
        self._following.pop()
        if constant:
            return [HARMLESS if isinstance(part, Hole) else part for part in parts]
        # The name stands where the defect is; its value may have been worked out far away.
        holes = [part for part in parts if isinstance(part, Hole)]
        if holes and len(holes) == len(parts):
            return [Hole(node, max(hole.origin for hole in holes))]
        return parts

    def _member(self, node: SgNode) -> list[Part]:
        text = node.text()
        if _REQUEST.search(text):
            return [Hole(node, Origin.request)]
        if _CONSTANT.fullmatch(text) or _SAFE_NAME.search(text):
            return [HARMLESS]
        owner = node.field("object") or node.field("operand") or node.field("value")
        # One of a table of constants is a constant.
        entries = self._name(owner) if owner and owner.kind() == "identifier" else []
        if entries and not any(isinstance(entry, Hole) for entry in entries):
            return [HARMLESS]
        return [Hole(node, Origin.program)]


def _is_separator(node: SgNode) -> bool:
    return node.kind() in _STRINGS and len(node.text()) <= len("' AND '")
