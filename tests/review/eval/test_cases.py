import json

import pytest

from blindjury.review.errors import UsageError
from blindjury.review.eval.cases import LabelledCase, append_cases, read_cases, select
from support.repos import shared_file

ONE = {"id": "one", "diff_file": "é.diff", "expected": [{"path": "a.py", "line": 3, "text": "Off by one"}]}
TWO = {"id": "two", "diff_file": "b.diff", "expected": [], "tags": ["small"], "licence": "MIT"}
TEXT = f"{json.dumps(ONE, ensure_ascii=False)}\n{json.dumps(TWO)}\n"


def saved(tmp_path, content):
    file = tmp_path / "cases.jsonl"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.mark.parametrize(
    "content",
    [
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r"),
        TEXT.encode("utf-16"),
        TEXT.encode("latin-1"),
        json.dumps(ONE, indent=2) + json.dumps(TWO, indent=2),
        json.dumps([ONE, TWO]),
    ],
)
def test_a_file_reads_and_grows_the_same_however_it_was_saved(tmp_path, content):
    cases, three = [LabelledCase(**ONE), LabelledCase(**TWO)], LabelledCase(**{**TWO, "id": "three"})
    file = saved(tmp_path, content)
    assert read_cases(file) == cases
    assert append_cases(file, [cases[0], three, three]) == [three]
    assert read_cases(file) == [*cases, three]
    assert "MIT" in file.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"id": ', "not JSON"),
        ("7", "should be a JSON object"),
        (ONE, "the id 'one' is already used on line 1"),
        ({"id": "x", "expected": []}, "it has no change"),
        ({"id": "x", "diff": "d", "expcted": []}, "expected: Field required"),
        ({**TWO, "expected": [{"path": "a", "line": "ten", "text": "t"}]}, "expected[0].line: "),
        ({**TWO, "expected": [{"path": "a", "line": 5, "end_line": 2, "text": "t"}]}, "expected[0]: end_line is"),
    ],
)
def test_a_bad_case_is_named_by_its_line(tmp_path, row, message):
    with pytest.raises(UsageError) as error:
        read_cases(saved(tmp_path, f"{TEXT}\n{row if isinstance(row, str) else json.dumps(row)}\n"))
    assert f"cases.jsonl, line 4: {message}" in str(error.value)


def test_an_empty_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no cases"):
        read_cases(saved(tmp_path, "\n"))


def test_selecting():
    cases = [LabelledCase(**ONE), LabelledCase(**TWO)]
    assert select(cases, ["t*"], None) == select(cases, ["small"], None) == cases[1:]
    assert select(cases, ["two", "one"], 1) == cases[:1]
    with pytest.raises(UsageError, match="--case three names no case"):
        select(cases, ["one", "three"], None)


def test_the_public_data_set_is_read():
    cases = read_cases(shared_file("data/reviews/cases.jsonl"))
    assert (len(cases), sum(len(case.expected) for case in cases)) == (22, 141)
