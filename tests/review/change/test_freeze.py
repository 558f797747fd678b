import subprocess
import sys

import pytest

from blindjury.review.change.freeze import Target, between, freeze
from blindjury.review.change.repository import Repository
from blindjury.review.errors import UsageError
from support.repos import Repo

CODE = "".join(f"value_{number} = {number}\n" for number in range(30))


def paths(where, **target):
    return [file.path for file in freeze(Target(**target), getattr(where, "path", where)).files]


def clone(source, path, *options):
    source.git("clone", "-q", *options, source.path.as_uri(), str(path))
    made = Repo(path)
    made.git("config", "user.name", "Dev")
    made.git("config", "user.email", "dev@example.invalid")
    return made


@pytest.fixture
def topic(repo):
    """On `login`, one commit ahead of a main that has moved on."""
    repo.branch("login")
    repo.commit({"src/login.py": CODE})
    repo.git("checkout", "-q", "main")
    repo.commit({"theirs.py": "theirs = 1\n"})
    repo.git("checkout", "-q", "login")
    return repo


def test_a_branch_with_all_its_uncommitted_work(topic):
    topic.write({"staged.py": "a = 1\n", ".gitignore": "*.log\n"})
    topic.git("add", ".")
    topic.write({"README.md": None, "new/untracked.py": "b = 2\n", "noise.log": "x\n"})

    change = freeze(Target(), topic.path / "src")

    assert {file.path: file.status for file in change.files} == {
        **dict.fromkeys([".gitignore", "new/untracked.py", "src/login.py", "staged.py"], "added"),
        "README.md": "deleted",
    }
    assert (change.source, change.key, change.branch) == ("worktree", "branch:login", "login")
    assert (change.base, change.head) == (topic.git("rev-parse", "main~"), topic.git("rev-parse", "HEAD"))
    assert change.authors == ("Dev <dev@example.invalid>",)
    assert change.trunk.paths() == ("README.md",)
    topic.write({"staged.py": "later = 1\n"})
    assert change.new.text("staged.py") == "a = 1\n"
    assert topic.git("show", f"{change.tree}:new/untracked.py") == "b = 2"


def test_nothing_is_written_but_objects(topic):
    topic.git("config", "core.splitIndex", "true")
    topic.git("update-index", "--split-index")
    topic.write({"README.md": "changed\n", "new.py": "a = 1\n"})

    def state():
        files = (file for file in topic.path.rglob("*") if file.is_file() and "objects" not in file.parts)
        return {file: file.read_bytes() for file in files}

    before = state()
    assert paths(topic) == ["README.md", "new.py", "src/login.py"]
    assert paths(topic, staged=True) == []
    assert state() == before


def test_staged_is_the_index_alone(topic):
    topic.write({"a.py": "staged = 1\n", "intended.py": "x = 1\n"})
    topic.git("add", "a.py")
    topic.git("add", "-N", "intended.py")
    topic.write({"a.py": "unstaged = 1\n"})

    change = freeze(Target(staged=True), topic.path)

    assert [line.text for file in change.files for line in file.hunks[0].lines] == ["staged = 1"]
    assert paths(topic, staged=True, base="main") == ["a.py", "src/login.py"]
    assert "intended.py" in paths(topic)


def test_two_commits_meet_at_their_merge_base(topic):
    topic.git("checkout", "-q", "main")
    topic.write({"dirty.py": "x = 1\n"})
    for base in (None, "main"):
        change = freeze(Target(base=base, head="login"), topic.path)
        assert ([file.path for file in change.files], change.key) == (["src/login.py"], "branch:login")
    assert paths(topic, base="main^{tree}", head="login") == ["src/login.py", "theirs.py"]
    with pytest.raises(UsageError, match="swapped"):
        paths(topic, base="main", head="main~")
    assert paths(topic, base="main", head="main~", key="pr:1") == []


def test_a_commit_that_has_landed_is_compared_with_its_parent(repo):
    repo.commit({"a.py": "a = 1\n"})
    assert paths(repo, head="HEAD") == ["a.py"]
    assert paths(repo, head="HEAD~") == ["README.md"]
    assert paths(repo) == []
    repo.branch("fresh")
    assert paths(repo, head="fresh") == []


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_before_the_first_commit(tmp_path, hashing):
    repo = Repo(tmp_path)
    repo.git("init", "-q", "-b", "start", f"--object-format={hashing}")
    assert paths(repo) == []
    repo.write({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    repo.git("add", "a.py")

    change = freeze(Target(), repo.path)

    assert (change.key, change.base, change.head, change.old.paths()) == ("branch:start", None, None, ())
    assert change.new.digest("a.py") == repo.git("hash-object", "a.py")
    assert (paths(repo), paths(repo, staged=True)) == (["a.py", "b.py"], ["a.py"])


def test_a_detached_head_keeps_its_key_as_commits_are_added(topic):
    first = topic.git("rev-parse", "HEAD")
    topic.git("checkout", "-q", "--detach")
    topic.commit({"more.py": "x = 1\n"})
    for target in (Target(), Target(staged=True), Target(head="HEAD")):
        assert freeze(target, topic.path).key == f"detached:{first}"
    named = freeze(Target(key="pr:7", branch="login"), topic.path)
    assert (named.key, named.branch) == ("pr:7", "login")


def test_a_linked_worktree(topic, tmp_path):
    linked = Repo(tmp_path / "linked")
    topic.git("worktree", "add", "-q", "-b", "other", str(linked.path), "main")
    linked.write({"deep/here.py": "x = 1\n"})

    change = freeze(Target(), linked.path / "deep")

    assert ([file.path for file in change.files], change.key) == (["deep/here.py"], "branch:other")
    assert (change.repository.root, change.repository.common_dir) == (linked.path, topic.path / ".git")


def test_a_bare_repository(topic, tmp_path):
    bare = clone(topic, tmp_path / "bare.git", "--bare")
    assert paths(bare, head="login") == ["src/login.py"]
    with pytest.raises(UsageError, match="bare repository"):
        paths(bare)


def test_unpushed_commits_on_the_default_branch(repo, tmp_path):
    mine = clone(repo, tmp_path / "mine")
    mine.commit({"unpushed.py": "x = 1\n"})
    assert paths(mine) == paths(mine, head="main") == ["unpushed.py"]
    mine.git("remote", "rename", "origin", "company")
    mine.git("remote", "set-head", "company", "-d")
    mine.git("branch", "master")
    assert (paths(mine), Repository.find(mine.path).default_branch()) == (["unpushed.py"], "company/main")


@pytest.mark.parametrize("name", ["master", "trunk", "develop"])
def test_other_usual_default_branches(topic, name):
    topic.git("branch", "-m", "main", name)
    assert paths(topic) == ["src/login.py"]


def test_an_unusual_default_branch_is_known_from_the_remote_only(topic, tmp_path):
    topic.git("branch", "-m", "main", "stable")
    with pytest.raises(UsageError, match="--base"):
        paths(topic)
    topic.git("checkout", "-q", "stable")
    mine = clone(topic, tmp_path / "mine", "-b", "login")
    assert paths(mine) == ["src/login.py"]
    assert freeze(Target(head="origin/login"), mine.path).key == "branch:login"


def test_a_clone_that_takes_the_topic_for_the_default(topic, tmp_path):
    mine = clone(topic, tmp_path / "mine")
    assert mine.git("symbolic-ref", "refs/remotes/origin/HEAD").endswith("/login")
    assert paths(mine) == ["src/login.py"]
    mine.git("checkout", "-q", "--detach")
    assert paths(mine) == ["src/login.py"]


@pytest.mark.parametrize("options", [["--depth=1"], ["--single-branch"]])
@pytest.mark.parametrize("dirty", [{}, {"dirty.py": "x = 1\n"}])
def test_a_clone_of_the_topic_alone_is_refused(topic, tmp_path, options, dirty):
    topic.git("checkout", "-q", "main")
    mine = clone(topic, tmp_path / "mine", "-b", "login", *options)
    mine.write(dirty)
    with pytest.raises(UsageError, match="--base"):
        paths(mine)


def test_a_guessed_base_never_yields_nothing_to_review(topic, tmp_path):
    with pytest.raises(UsageError, match="only a guess"):
        paths(clone(topic, tmp_path / "mine", "--depth=1"))


def test_a_shallow_clone_without_a_merge_base(topic, tmp_path):
    mine = clone(topic, tmp_path / "mine", "--depth=1", "--no-single-branch")
    for target in ({}, {"base": "origin/main"}, {"base": "origin/main", "head": "HEAD"}, {"head": "origin/main"}):
        with pytest.raises(UsageError, match="shallow"):
            paths(mine, **target)


def test_a_fork_is_measured_from_upstream(topic, tmp_path):
    topic.git("checkout", "-q", "main")
    mine = clone(topic, tmp_path / "mine")
    mine.git("update-ref", "refs/remotes/upstream/main", "main")
    mine.git("update-ref", "refs/remotes/origin/main", "main~")
    mine.branch("work")
    mine.commit({"mine.py": "x = 1\n"})
    assert paths(mine) == ["mine.py"]


def test_unrelated_histories(repo):
    repo.git("checkout", "-q", "--orphan", "other")
    repo.commit({"other.py": "x = 1\n"})
    with pytest.raises(UsageError, match="unrelated"):
        paths(repo)
    assert paths(repo, base="main", head="other") == ["other.py"]


def test_a_merge_in_progress(topic):
    topic.commit({"theirs.py": "ours = 1\n"})
    topic.git("checkout", "-q", "main")
    topic.commit({"also_theirs.py": "x = 1\n"})
    topic.git("checkout", "-q", "login")
    assert subprocess.run(["git", "merge", "main"], cwd=topic.path, capture_output=True).returncode == 1

    assert paths(topic) == ["src/login.py", "theirs.py"]
    with pytest.raises(UsageError, match=r"unresolved conflicts in theirs\.py"):
        paths(topic, staged=True)
    assert topic.git("ls-files", "--unmerged")


def test_nested_repositories_and_submodules(repo):
    Repo.create(repo.path / "lib").commit({"a.py": "a = 1\n"})
    repo.commit()
    moved = Repo(repo.path / "lib").commit({"a.py": "a = 2\n"})
    repo.git("config", "diff.ignoreSubmodules", "all")
    Repo.create(repo.path / "unborn").write({"b.py": "b = 1\n"})

    change = freeze(Target(), repo.path)

    lib, unborn = change.files
    assert lib.hunks[0].lines[-1].text + "\n" == f"Subproject commit {moved}\n" == change.new.text("lib")
    assert (unborn.path, unborn.skipped) == ("unborn", "nested repository")


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout(repo, index):
    repo.commit({"in/a.py": "a = 1\n", "out/b.py": "b = 1\n", "far/c.py": "c = 1\n"})
    repo.git("sparse-checkout", "set", "--cone", index, "in")
    repo.write({"in/a.py": "a = 2\n", "far/c.py": "c = 2\n", "far/new.py": "d = 1\n"})
    assert paths(repo) == ["far/c.py", "far/new.py", "in/a.py"]


def test_a_file_and_a_folder_trade_places(repo):
    repo.commit({"a": "file\n", "b/c": "inside\n"})
    repo.write({"a": None, "b/c": None})
    (repo.path / "b").rmdir()
    repo.write({"a/d": "now inside\n", "b": "now a file\n"})
    assert paths(repo) == ["a", "a/d", "b", "b/c"]


def hook(repo, name, target, out):
    script = f"""\
from pathlib import Path
from blindjury.review.change.freeze import Target, freeze
Path({str(out)!r}).write_text(" ".join(file.path for file in freeze({target}, Path.cwd()).files))"""
    file = repo.path / repo.git("rev-parse", "--git-path", f"hooks/{name}")
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        f"#!/bin/sh\nread old new ref\nexport new\n[ -d src ] && cd src\n{sys.executable} - <<'END'\n{script}\nEND\n"
    )
    file.chmod(0o755)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize(("how", "seen"), [([], "new.py"), (["-a"], "README.md new.py"), (["README.md"], "README.md")])
def test_a_commit_hook_sees_what_will_be_committed(topic, tmp_path, how, seen, linked):
    if linked:
        topic.git("worktree", "add", "-q", str(tmp_path / "linked"))
        topic = Repo(tmp_path / "linked")
    hook(topic, "pre-commit", "Target(staged=True)", tmp_path / "seen")
    topic.write({"README.md": "changed\n", "new.py": "x = 1\n"})
    topic.git("add", "new.py")
    topic.git("commit", "-q", "-m", "change", *how)
    assert (tmp_path / "seen").read_text() == seen


def test_a_receiving_hook_sees_the_push(repo, tmp_path):
    bare = clone(repo, tmp_path / "bare.git", "--bare")
    hook(bare, "pre-receive", "Target(head=__import__('os').environ['new'])", tmp_path / "seen")
    repo.commit({"pushed.py": "x = 1\n"})
    repo.git("push", "-q", str(bare.path), "HEAD:refs/heads/topic")
    assert (tmp_path / "seen").read_text() == "pushed.py"


def test_settings_and_variables_change_nothing(repo, tmp_path, monkeypatch):
    repo.commit({"src/a.py": "def f():\n\n" + CODE, "src/moved.py": CODE.upper()})
    repo.write({"src/a.py": "def f():\n\n" + CODE.replace("= 9\n", "= 0\n").replace("= 20", "= 0")})
    repo.write({"src/moved.py": None, "é.py": CODE.upper()})
    clean = freeze(Target(), repo.path)
    assert [file.status for file in clean.files] == ["modified", "renamed"]

    other = Repo.create(tmp_path / "other")
    other.commit({"x": "x\n"})
    (tmp_path / "attributes").write_text("* -diff\n*.py diff=odd\n")
    settings = """diff.noprefix=true diff.context=0 diff.interHunkContext=50 diff.external=false diff.renames=false
        diff.relative=true diff.algorithm=patience diff.orderFile=missing diff.suppressBlankEmpty=true color.ui=always
        diff.odd.textconv=false diff.odd.xfuncname=^v.* color.grep=always grep.patternType=perl grep.lineNumber=true
        core.quotePath=false core.abbrev=4 core.fsmonitor=false core.bigFileThreshold=1 core.autocrlf=true
        core.safecrlf=true status.showUntrackedFiles=no log.showSignature=true i18n.logOutputEncoding=UTF-16"""
    for setting in [*settings.split(), f"core.attributesFile={tmp_path / 'attributes'}"]:
        repo.git("config", "--global", *setting.split("="))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", "false")
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.path / ".git" / "index"))

    change = freeze(Target(), repo.path / "src")

    assert (change.files, change.authors) == (clean.files, clean.authors)
    assert change.new.containing(["VALUE_3 ="]) == ["é.py"]
    assert paths(repo, staged=True) == []


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_edits_are_seen_where_git_is_told_not_to_look(repo, scope):
    repo.git("config", scope, "core.ignoreStat", "true")
    repo.commit({"a.py": "a = 1\n"})
    repo.write({"a.py": "a = 22\n"})
    assert paths(repo) == ["a.py"]


def test_a_git_directory_kept_apart_from_its_files(repo, tmp_path, monkeypatch):
    (repo.path / ".git").rename(tmp_path / "apart")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "apart"))
    monkeypatch.setenv("GIT_WORK_TREE", str(repo.path))
    repo.write({"sub/a.py": "a = 1\n"})
    assert paths(repo.path / "sub") == ["sub/a.py"]


@pytest.mark.parametrize("ref", ["--output=written", "-h", "--all", "", "a b", "main\nmain", "main..main", "\0"])
def test_a_bad_ref_is_only_text(repo, ref):
    for target in ({"base": ref}, {"head": ref}):
        with pytest.raises(UsageError, match="names no commit"):
            paths(repo, **target)
    assert sorted(file.name for file in repo.path.iterdir()) == [".git", "README.md"]


def test_a_branch_named_like_an_option_or_a_file(topic):
    topic.git("update-ref", "refs/heads/-x", "login")
    topic.git("branch", "README.md", "main")
    change = freeze(Target(base="README.md", head="-x"), topic.path)
    assert ([file.path for file in change.files], change.key) == (["src/login.py"], "branch:-x")


def test_what_does_not_go_together(repo, tmp_path):
    for target in ({"head": "main", "staged": True}, {"patch": b"", "staged": True}, {"patch": b"", "base": "main"}):
        with pytest.raises(UsageError, match="--patch"):
            paths(repo, **target)
    with pytest.raises(UsageError, match="not in a git repository"):
        paths(tmp_path)
    assert freeze(Target(patch=b""), repo.path).repository.root == repo.path


def test_a_rebase_keeps_the_fingerprint(topic):
    before = freeze(Target(), topic.path).files[0].fingerprint
    topic.git("rebase", "-q", "main")
    assert freeze(Target(), topic.path).files[0].fingerprint == before
    (topic.path / "src/login.py").chmod(0o755)
    assert freeze(Target(), topic.path).files[0].fingerprint != before


def test_between_follows_a_rename_by_either_name(repo):
    old = repo.commit({"a[1].py": CODE})
    new = repo.commit({"a[1].py": None, "b.py": CODE + "x = 1\n", "yarn.lock": "x\n"})
    repository = Repository.find(repo.path)
    assert [(file.path, file.skipped) for file in between(repository, old, new)] == [
        ("b.py", None),
        ("yarn.lock", None),
    ]
    (file,) = between(repository, old, new, ["a[1].py"])
    assert (file.path, file.old_path, file.added) == ("b.py", "a[1].py", 1)


def test_a_range_is_told_its_options(repo):
    with pytest.raises(UsageError, match="--base A --head B"):
        paths(repo, base="main...topic")
