"""An audit as one HTML page that needs nothing else."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ...ledger.audit.records import Case, Data, moment
from ..report.plain import plain
from . import charts, outline, wording
from .assemble import Audit
from .story import sentence

MOST_ROWS = 200  # in each table but that of the findings


def html(audit: Audit) -> str:
    data = audit.data

    def minute(stamped: str) -> str:
        return moment(stamped).astimezone(audit.period.zone).isoformat(" ")[:16]

    def browsed(row: Data, case: Case) -> Data:
        return {
            "id": row["id"],
            "day": minute(row["found"])[:10],
            "severity": row["severity"],
            "lens": plain(row["lens"]),
            "title": plain(row["title"]),
            "place": plain(wording.place(row)),
            "evidence": plain(row["evidence"]),
            "quote": plain(row["quote"]),
            "then": row["at_period_end"]["status"],
            "now": row["status"],
            "fate": plain(fate) if (fate := wording.fate(row["now"])) != row["status"] else "",
            "present": wording.presence(row["present_at_head"]),
            "story": [(minute(entry.at), plain(sentence(entry))) for entry in case.story],
        }

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.filters |= {
        "figure": "{:,}".format,
        "words": lambda kind: kind.replace("_", " "),
        "digest": _digest,
        "minute": minute,
    }
    findings = json.dumps(list(map(browsed, data["findings"], audit.cases)), separators=(",", ":"))
    page = environment.from_string(_part("audit.html.jinja")).render(
        audit=data,
        scope=outline.scope(data),
        remarks=outline.remarks(data),
        headline=outline.headline(data),
        sections=outline.sections(data),
        merge_note=outline.merge_note(data),
        unreadable=outline.UNREADABLE,
        row_limit=MOST_ROWS,
        largest_lens=max((sum(counts.values()) for counts in data["summary"]["by_lens"].values()), default=0),
        charts=charts,
        style=Markup(_part("audit.css")),
        script=Markup(_part("audit.js")),
        # With no "<" in it, no text can end the script element that holds it.
        findings=Markup(findings.replace("<", "\\u003c")),
    )
    return page.lstrip()


def _part(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _digest(source: str) -> Markup:
    """How the page's policy names the one style and the one script that it allows."""
    return Markup(f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}")
