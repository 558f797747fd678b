import json
from pathlib import Path

import pytest

from blindjury.review.change.freeze import Target, freeze
from blindjury.review.errors import UsageError

FOLDER = Path(__file__).parents[2] / "data" / "patches"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
READABLE = [name for name, expected in EXPECTED.items() if "refuse" not in expected]
CAUSES = {
    "combined_merge": "combined merge diff",
    "diff_context_format": "context format",
    "diff_ru_only_in": "Only in",
    "hunk_count_too_small": "beyond the count",
    "log_graph": "--graph",
    "not_a_diff": "not a diff",
    "truncated_after_header": "truncated: the header of b.txt",
    "truncated_mid_hunk": "hunk of app.py is truncated",
    "word_diff": "word diff",
}


def sample(name):
    return (FOLDER / f"{name}.patch").read_bytes()


@pytest.mark.parametrize("name", READABLE)
def test_is_read_right(name, tmp_path):
    change = freeze(Target(patch=sample(name)), tmp_path)

    expected = EXPECTED[name]
    found = [{"path": file.path, "added": file.added, "removed": file.removed} for file in change.files]
    assert found == sorted(expected["files"], key=lambda file: file["path"])
    if mark := expected.get("mark"):
        (file,) = (file for file in change.files if file.path == mark["path"])
        (line,) = (line for hunk in file.hunks for line in hunk.lines if "shell=True" in line.text)
        assert (line.kind, line.new) == ("+", mark["line"])
        assert change.new.text(file.path).split("\n")[line.new - 1] == line.text
    assert [file.path for file in change.files if file.hidden] == (["app.py"] if name == "gitattributes_hidden" else [])
    assert all(file.path.endswith(".bin") for file in change.files if file.skipped)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - READABLE))
def test_is_refused_with_its_cause(name, tmp_path):
    with pytest.raises(UsageError, match=CAUSES[name]):
        freeze(Target(patch=sample(name)), tmp_path)


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "crlf twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no final newline": lambda text: text.removesuffix("\n").encode(),
    "crlf without a final one": lambda text: text.removesuffix("\n").replace("\n", "\r\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "trailing space stripped": lambda text: "\n".join(row.rstrip(" \t") for row in text.split("\n")).encode(),
    "tabs expanded": lambda text: text.expandtabs().encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_how_it_was_saved_changes_nothing(saved, tmp_path):
    names = (
        "mbox_same_file",
        "binary_literal",
        "diff_ruN",
        "svn_diff",
        "path_nonascii_raw",
        "rename_spaces",
        "symlink",
    )
    for name in (*names, "format_patch_quotes_diff", "path_space_b", "no_newline_eof", "git_show", "u0"):
        clean = freeze(Target(patch=sample(name)), tmp_path)
        other = freeze(Target(patch=SAVED[saved](sample(name).decode())), tmp_path)
        assert (other.files, other.key) == (clean.files, clean.key), name
