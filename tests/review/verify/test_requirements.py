import pytest

from blindjury.review.errors import UsageError
from blindjury.review.verify.spec import file_spec, folder_spec
from support.specs import FOLDER, OPENSPEC, SPEC

SPEC_KIT = """# Feature Specification: Cart

**Status**: Draft

## User Scenarios & Testing *(mandatory)*

### User Story 1 - Pay (Priority: P1)

A shopper must be able to pay without fuss.

**Acceptance Scenarios**:

1. **Given** a full cart, **When** they pay, **Then** it is emptied.

### Edge Cases

- What happens when the card is refused?
- 在庫がない場合はどうなるか\uff1f
- An empty cart cannot be paid for.

## Requirements *(mandatory)*

### Functional Requirements

- **FR-001**: The cart MUST total its prices.
  - Tax is included.

### Key Entities *(include if feature involves data)*

- **Cart**: what must be paid for.

### 主要エンティティ

- **商品**: 価格を持つ

## Success Criteria

- **SC-001**: Paying takes one step.

## Assumptions

- **A-001**: Prices never change.

## 非目標\uff08Out of Scope\uff09

- Refunds
"""


def titles(text):
    return [one.title for one in file_spec("spec.md", text.encode()).requirements]


def folder(path, files):
    return folder_spec(path, {name: text.encode() for name, text in files.items()})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- One\n  - a detail\n- [ ] Two\n", ["One", "Two"]),
        ("It must start.\nIt must stop.\n\nSome history.\n", ["It must start.", "It must stop."]),
        ("| ID | Requirement |\n|---|---|\n| R1 | Start |\n", ["R1 | Requirement: Start"]),
        ("Given a cart\nWhen it is paid\nThen it is empty\n", ["Given a cart When it is paid Then it is empty"]),
        ("## Requirements\n\n### Start\nIt starts.\n\n### Stop\nIt stops.\n", ["Start", "Stop"]),
        ("<!--\n- Hidden\n-->\n```\n- Code\n```\n- Shown\n\n## Out of scope\n- Later\n", ["Shown"]),
        (
            "- One\n\na) Two\nb) Three\n\n(1) Four\n\n✅ Five\n\n(c) 2020 Acme\n",
            ["One", "Two", "Three", "Four", "Five"],
        ),
        ("- One\n\n<ul>\n  <li>Two</li>\n  <li>Three</li>\n</ul>\n", ["One", "Two", "Three"]),
        ("## Requirements\nIt runs nightly.\n\n- One\n\nNote: ask Ann about it.\n", ["It runs nightly.", "One"]),
        ("## Done when\nIt must start.\n\nIt logs each run.\n", ["It must start.", "It logs each run."]),
        ("- One\n\n## Acceptance checklist\n- [ ] Two\n\n## Review\n- Three\n", ["One", "Two", "Three"]),
        ("- One\n\n## Review & Acceptance Checklist\n### Quality\n- [ ] No jargon\n", ["One"]),
        (
            "# Login\n## Accounts lock after five tries\n## Later\n## More\n- One\n",
            ["Accounts lock after five tries", "One"],
        ),
        ("- One\n\nScenario: a\nGiven b\nThen c\n", ["One", "Scenario: a Given b Then c"]),
        (
            "- One\n\n```gherkin\nScenario: a\n  When b\n  Then c\n\nScenario: d\n  When e\n  Then f\n```\n",
            ["One", "Scenario: a When b Then c", "Scenario: d When e Then f"],
        ),
        ("- **Skip** `**/*.py` and `f(*args)`\n", ["Skip `**/*.py` and `f(*args)`"]),
    ],
)
def test_the_ways_of_writing_a_requirement(text, expected):
    assert titles(text) == expected


def test_spec_kit_asks_for_its_scenarios_requirements_and_criteria_and_names_the_rest():
    spec = folder("specs/001-cart", {"specs/001-cart/spec.md": SPEC_KIT})
    assert [one.label or one.title[:13] for one in spec.requirements] == [
        "Given a full ",
        "An empty cart",
        "FR-001",
        "SC-001",
    ]
    assert "Tax is included" in spec.requirements[2].text
    assert {"主要エンティティ", "Assumptions"} < set(spec.passed_over)


def test_openspec_keeps_scenarios_with_their_requirement_and_asks_nothing_in_a_purpose():
    path = f"{FOLDER}/specs/cart/spec.md"
    text = (
        f"## Purpose\nThe cart SHALL be pleasant.\n\n{OPENSPEC[path]}\n## REMOVED Requirements\n### Requirement: Sort\n"
    )
    added, removed = folder(FOLDER, OPENSPEC | {path: text}).requirements
    assert [(one.title, one.delta) for one in (added, removed)] == [("Last item", "added"), ("Sort", "removed")]
    assert "the second is returned" in added.text


@pytest.mark.parametrize(
    "saved",
    [SPEC.encode("utf-8-sig"), SPEC.encode("utf-16"), *(SPEC.replace("\n", end).encode() for end in ("\r\n", "\r"))],
)
def test_how_a_file_was_saved_makes_no_difference(saved):
    assert file_spec("spec.md", saved).requirements == file_spec("spec.md", SPEC.encode()).requirements


def test_accents_read_the_same_however_they_are_composed():
    assert titles("- Open the cafe\u0301\n") == ["Open the caf\xe9"]


@pytest.mark.parametrize("opening", ["```", "<!--"])
def test_what_would_hide_the_rest_is_an_error(opening):
    with pytest.raises(UsageError, match=r"line 2: .* never closed"):
        titles(f"- One\n{opening}\n- Two\n")
