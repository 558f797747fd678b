import gc
import getpass
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from blindjury.review.change.repository import Repository
from blindjury.review.change.texts import MemorySnapshot
from blindjury.review.errors import UsageError

FILES = {"a.py": "\ufeffone\r\ntwo\rstill two\r\n", "b/c.py": "-e [x]\n", "d.png": b"\0\1one", "e": "one\nthree\n"}


@pytest.mark.parametrize("in_git", [True, False])
def test_snapshots(repo, in_git):
    repo.commit({**FILES, "README.md": None})
    snapshot = Repository.find(repo.path / "b").snapshot("HEAD") if in_git else MemorySnapshot(FILES)

    assert list(snapshot.paths()) == list(FILES)
    assert (snapshot.text("a.py"), snapshot.read("a.py")) == ("one\ntwo\rstill two\n", FILES["a.py"].encode())
    assert (snapshot.text("d.png"), snapshot.read("d.png")) == (None, FILES["d.png"])
    assert [snapshot.read(path) for path in ("b", "absent", "../repo/a.py")] == [None] * 3
    assert snapshot.containing(["one"]) == ["a.py", "e"]
    assert snapshot.containing(["-e [x]", "one\nthree"]) == ["b/c.py", "e"]
    assert not snapshot.containing([""])
    assert snapshot.digest("a.py") != snapshot.digest("e")


def test_many_threads_share_one_reader_which_ends_with_the_repository(repo):
    files = {f"{number}.txt": f"{number}\n" * number * 500 for number in range(60)}
    repo.commit(files)
    repository = Repository.find(repo.path)
    snapshot = repository.snapshot("HEAD")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(snapshot.text, files)) == list(files.values())
    reader = repository.blobs._process.pid

    del repository, snapshot
    gc.collect()

    with pytest.raises(ProcessLookupError):
        os.kill(reader, 0)


def test_a_missing_object_spoils_no_later_read(repo):
    repository = Repository.find(repo.path)
    assert repository.snapshot("1" * 40) is None
    with pytest.raises(UsageError, match="missing"):
        repository.blobs.read("1" * 40)
    assert repository.snapshot("main").text("README.md") == "# Example\n"


def test_questions_about_commits(repo):
    first, second = repo.git("rev-parse", "HEAD"), repo.commit(message="second one")
    repo.git("tag", "-a", "-m", "release", "v1")
    repository = Repository.find(repo.path / ".git" / "refs")

    assert (repository.root, repository.default_branch()) == (repo.path, "main")
    assert repository.resolve("v1") == repository.resolve(":/second one") == second
    pairs = [(first, second), (second, first), ("1" * 40, first)]
    assert [repository.is_ancestor(*pair) for pair in pairs] == [True, False, False]
    with pytest.raises(UsageError, match="git cat-file failed"):
        repository.git("cat-file", "-p", "absent")


def test_the_user(repo):
    assert Repository.find(repo.path).user() == "Dev <dev@example.invalid>"
    repo.git("config", "--remove-section", "user")
    assert Repository.find(repo.path).user() == getpass.getuser()


def test_without_git(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Repository.find(tmp_path) is None
    with pytest.raises(UsageError, match="Cannot run git"):
        Repository.find(repo.path)
