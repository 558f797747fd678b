"""Specs for the `jury` fixture's change, and scripted verifiers."""

import re

SPEC = """# Cart

1. `total` adds up the prices.
2. `last` returns the final item.
3. `clear` empties the cart.
"""
TOTAL = {"path": "cart.py", "line": 2, "quote": "return sum(item.price for item in items)"}
LAST = {"path": "cart.py", "line": 13, "quote": "return items[count]"}
NOWHERE = {"path": "", "line": 0, "quote": ""}

FOLDER = "openspec/changes/add-last"
OPENSPEC = {
    f"{FOLDER}/proposal.md": "## Why\nCallers need the last item.\n",
    f"{FOLDER}/specs/cart/spec.md": (
        "## ADDED Requirements\n\n### Requirement: Last item\nThe cart SHALL give its last item.\n\n"
        "#### Scenario: Two items\n- **WHEN** it holds two\n- **THEN** the second is returned\n"
    ),
    f"{FOLDER}/tasks.md": "## 1. Cart\n- [x] 1.1 Add `last` to `cart.py`\n",
}


def rule(word, code=TOTAL, **more):
    return {"ruling": word, **code, "evidence": f"Followed it: {word}.", **more}


def asked_ids(seen):
    return re.findall(r"R\d+", re.findall(r"Rule on each of (R[^.]*)\.", seen.text)[-1])


def verifier(drift=(), otherwise=None, **rulings):
    """Rules as given by id, and "met" on the rest."""

    def reply(seen):
        listed = [{"id": id, **rulings.get(id, otherwise or rule("met"))} for id in asked_ids(seen)]
        return {"requirements": listed, "drift": list(drift)}

    return reply


def by_seat(**replies):
    return lambda seen: replies[seen.model](seen)


def verdicts(outcome):
    return [row["verdict"] for row in outcome.json["requirements"]]
