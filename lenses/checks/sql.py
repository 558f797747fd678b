"""Whether a string is SQL, and which variable in it can change the statement."""

import re

from ast_grep_py import SgNode

from .strings import HARMLESS, Hole, Origin, Part

_HOLE = "\ue000"
_NAME = rf"""[\w.`"\[\]{_HOLE}]+"""
_COMPARISON = rf"""\(?{_NAME}\s*(?:[=<>]|!=|(?:NOT )?I?LIKE\b|(?:NOT )?IN\s*\()"""
# In capitals the keywords are enough. In lower case they are also English, so more of the grammar must be there.
_STATEMENT = re.compile(
    rf"""[\s({_HOLE}{HARMLESS}]{{0,200}}(?:
        (?:WITH\s.{{1,500}}?)?SELECT\s.{{1,2000}}?\bFROM\s | (?:INSERT|REPLACE)\s+(?:\w+\s+){{0,2}}INTO\s
      | DELETE\s+FROM\s | UPDATE\s+{_NAME}\s+SET\s | DROP\s+TABLE\s
      | ORDER\s+BY\s | (?:WHERE|AND|OR)\s+{_COMPARISON}
      | (?i: select\s+(?:\*|count\(.{{1,40}}\)|{_NAME}(?:\s*,\s*{_NAME})+)\s+from\s+{_NAME}
                 (?:\s*$|\s+(?:order|limit|join))
           | (?:select\s.{{1,500}}?|delete)\s+from\s.{{1,300}}?\swhere\s+{_COMPARISON}
           | insert\s+into\s+{_NAME}\s*(?:\([^)]*\)\s*)?values\s*\( | update\s+{_NAME}\s+set\s+{_NAME}\s*= )
    )""",
    re.VERBOSE | re.DOTALL,
)
_VALUE_NEXT = re.compile(r"""(?:(?:[=<>]|\b(?:like|between|in\s*\())\s*["']?%?|\bvalues\s*\([^)]*)$""", re.IGNORECASE)
_ORDER_NEXT = re.compile(r"""\border\s+by\s+[`"]?$""", re.IGNORECASE)
_MESSAGE = re.compile(
    r"(new )?(\w+\.)*(print\w*|log|debug|info|warn\w*|error|\w*Error|\w*Exception)f?\s*\(", re.IGNORECASE
)


def injected(node: SgNode, parts: list[Part]) -> list[Hole]:
    """Any variable counts where a value belongs. No driver can bind a name or a clause, so sound code splices those in
    all the time: a table or a LIMIT counts only if it comes from a request, and a sort order if the caller sets it."""
    text = "".join(_HOLE if isinstance(part, Hole) else part.replace(_HOLE, " ") for part in parts)
    if _HOLE not in text or not _STATEMENT.match(text) or _is_message(node):
        return []
    holes = [part for part in parts if isinstance(part, Hole)]
    found = []
    for hole, place in zip(holes, re.finditer(_HOLE, text), strict=True):
        before = text[max(0, place.start() - 300) : place.start()]
        quoted = text.count("'", 0, place.start()) % 2 == 1
        least = Origin.caller if _ORDER_NEXT.search(before) else Origin.request
        if quoted or _VALUE_NEXT.search(before) or hole.origin >= least:
            found.append(hole)
    return found


def _is_message(node: SgNode) -> bool:
    return any(
        outer.kind() in ("call", "call_expression", "method_invocation", "new_expression", "object_creation_expression")
        and _MESSAGE.match(outer.text())
        and not re.search(r"(?i)exec|query", outer.text().partition(node.text())[0])
        for outer in node.ancestors()[:3]
    )
