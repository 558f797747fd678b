import io

import pytest

from blindjury.review.change import limits, read_patch
from blindjury.review.change.freeze import Target, freeze
from blindjury.review.errors import UsageError


def test_past_a_million_lines_is_refused(repo):
    lines = limits.MAX_CHANGED_LINES + 1
    repo.write({"data.txt": "x\n" * lines})
    patch = b"--- /dev/null\n+++ b/data.txt\n@@ -0,0 +1,%d @@\n" % lines + b"+x\n" * lines
    for target in (Target(), Target(patch=patch)):
        with pytest.raises(UsageError, match="1,000,000 changed lines"):
            freeze(target, repo.path)
    (file,) = freeze(Target(), repo.path, ["data.txt"]).files
    assert (file.skipped, file.added) == ("ignored", lines)


def test_the_line_limit_is_exact(repo, monkeypatch):
    repo.commit({"a.sql": "-- a\n-- b\n"})
    repo.write({"a.sql": "++ a\n++ b\n"})
    for target in (Target(), Target(patch=repo.git("diff").encode())):
        monkeypatch.setattr(limits, "MAX_CHANGED_LINES", 4)
        assert freeze(target, repo.path).files[0].added == 2
        monkeypatch.setattr(limits, "MAX_CHANGED_LINES", 3)
        with pytest.raises(UsageError, match="too large"):
            freeze(target, repo.path)


def test_too_much_text_is_refused(repo, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    repo.write({"a.png": b"\0\1" * 500, "a.txt": "x" * 60})
    assert len(freeze(Target(), repo.path).files) == 2
    repo.write({"b.txt": "y" * 60})
    with pytest.raises(UsageError, match=r"up to b\.txt"):
        freeze(Target(), repo.path)


def test_reading_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    piped = io.BytesIO(b"x" * 1000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    (tmp_path / "large").write_bytes(b"x" * 101)
    for source in ("-", tmp_path / "large"):
        with pytest.raises(UsageError, match="too large"):
            read_patch(source)
    assert piped.tell() == 101


def test_a_patch_is_read_as_bytes(tmp_path):
    (tmp_path / "a.patch").write_bytes(b"a\r\n\xff")
    assert read_patch(tmp_path / "a.patch") == b"a\r\n\xff"
    for path, cause in ((tmp_path / "absent", "No such file"), (tmp_path, "directory")):
        with pytest.raises(UsageError, match=cause):
            read_patch(path)
