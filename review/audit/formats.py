"""An audit in the format asked for. Each writer is imported only when chosen."""

import json

from .assemble import Audit


def render(audit: Audit, format: str, *, terminal: bool = False) -> str:
    """`terminal` says that the text goes to a tty."""
    match format:
        case "json":
            return _json(audit)
        case "csv":
            from .spreadsheet import spreadsheet

            return spreadsheet(audit)
        case "html":
            from .html import html

            return html(audit)
        case "markdown":
            from .markdown import markdown

            return markdown(audit.data)
    from .terminal import terminal as terminal_report

    return terminal_report(audit.data, tty=terminal)


def _json(audit: Audit) -> str:
    """A row to a line: Python indents JSON several times more slowly than it writes it."""
    from ..report.data import finding_data

    rows = audit.data["findings"]
    findings = [finding_data(case.now.finding) | row for case, row in zip(audit.cases, rows, strict=True)]
    return _spread(audit.data | {"findings": findings}, "") + "\n"


def _spread(value: object, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_spread(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join([inner + json.dumps(item) for item in value]) + f"\n{indent}]"
    return json.dumps(value)
