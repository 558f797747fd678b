"""Patches made by real git and diff, and damaged ones."""

import random
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blindjury.review.change.freeze import Target, freeze
from blindjury.review.change.patch.change import patch_change
from blindjury.review.change.skipping import skip_rule
from blindjury.review.errors import UsageError
from support.repos import Repo

NAMES = ["app.py", "a/b.py", "b/a b.py", "c/x and y.py", "plan b/é.py", 'say "hi".py', "tab\there.py", "line\nend.py"]
AWKWARD = ["", "--", "-- ", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "a\rb", "a\fb", "a\u2028b", "\\ x"]
PLAIN = b"--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n"
GNU = b"diff -ru a/app.py b/app.py\n" + PLAIN
GIT = b"diff --git a/app.py b/app.py\nindex 1111111..2222222 100644\n" + PLAIN


def read(patch):
    return patch_change(patch, skip_rule(()))


def output(cwd, *command):
    done = subprocess.run(command, cwd=cwd, capture_output=True)
    assert done.stdout, done.stderr
    return done.stdout


def edited(chance, lines):
    lines = list(lines)
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(lines))
        fresh = [chance.choice([*AWKWARD, *[f"line {chance.random()}"] * 9]) for _ in range(chance.randint(0, 3))]
        lines[at : at + chance.randint(0, 2)] = fresh
    return [f"top {chance.random()}", *lines] if chance.random() < 0.3 else [*lines, f"end {chance.random()}"]


def history(repo, seed, commits, renames=True):
    """Random commits on a branch. Returns the lines of each file before and after."""
    chance = random.Random(seed)
    files = {name: [f"{number} of {place}" for number in range(40)] for place, name in enumerate(NAMES)}
    versions = []
    for turn in range(commits + 1):
        gone = {}
        for name in list(files) if turn else ():
            roll = chance.random()
            if roll < 0.08:
                gone[name] = None
                del files[name]
            elif roll < 0.25 and renames:
                gone[name] = None
                files[f"moved {turn}/{name}"] = edited(chance, files.pop(name))
            elif roll < 0.8:
                files[name] = edited(chance, files[name])
        files[f"new {turn}.py"] = [f"new {turn} {number}" for number in range(20)]
        repo.commit(gone | {name: "\n".join(lines) + "\n" for name, lines in files.items()}, "Edit\n\n- a list\n+ too")
        versions.append(dict(files))
        if not turn:
            repo.branch("topic")
    return versions[0], versions[-1]


def applied(change, before):
    """The files after the change, checking each line's two numbers on the way."""
    after = {name: lines for name, lines in before.items() if name not in {file.old_path for file in change.files}}
    for file in change.files:
        old = [] if file.status == "added" else before[file.old_path]
        new, used = [], 0
        for line in (line for hunk in file.hunks for line in hunk.lines):
            unseen = line.old - 1 - used if line.old else line.new - 1 - len(new)
            new, used = new + old[used : used + unseen], used + unseen
            if line.old:
                assert old[line.old - 1] == line.text
                used += 1
            if line.new:
                new.append(line.text)
                assert len(new) == line.new
        if file.status != "deleted":
            after[file.path] = new + old[used:]
    return after


@pytest.mark.parametrize("seed", range(3))
def test_whatever_git_prints_rebuilds_the_files(repo, seed):
    before, after = history(repo, seed, commits=4)
    commands = [
        "diff main",
        "diff -U0 main",
        "diff --no-prefix main",
        "diff --no-renames --src-prefix=before/x/ --dst-prefix=after/y/ main",
        "diff --color=always --ws-error-highlight=all --stat -p main",
        "diff -W --raw -p main",
        "-c diff.mnemonicPrefix=true -c core.quotePath=false -c diff.suppressBlankEmpty=true diff main",
        "format-patch --stdout main",
        "format-patch --stdout --cover-letter --base=main -U1 main",
        "format-patch --stdout --no-stat --no-signature -U0 main",
        "log -p main..",
        "log -p --stat --reverse --format=fuller --decorate --color main..",
        "log -p --oneline main..",
    ]
    for command in commands:
        assert applied(read(output(repo.path, "git", *command.split())), before) == after, command
    joined = b"".join(output(repo.path, "git", "diff", f"HEAD~{n + 1}", f"HEAD~{n}") for n in (3, 2, 1, 0))
    assert applied(read(joined), before) == after
    assert applied(freeze(Target(), repo.path), before) == after


@pytest.mark.parametrize("seed", range(2))
def test_whatever_diff_prints_rebuilds_the_files(tmp_path, seed):
    repo = Repo.create(tmp_path / "new")
    before, after = history(repo, seed, commits=2, renames=False)
    repo.git("clone", "-q", "-b", "main", ".", "../old")
    for folders in (("old", "new"), (tmp_path / "old", tmp_path / "new"), ("./old/", "./new/")):
        assert applied(read(output(tmp_path, "diff", "-ruN", "-x", ".git", *folders)), before) == after


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("git diff --stat main", "only a summary"),
        ("git diff --name-status main", "not a diff"),
        ("git log main..", "no diff"),
        ("git log -p --graph --color", "--graph"),
        ("git diff --line-prefix=> main", "prefix"),
        ("git diff --word-diff main", "word diff"),
        ("git diff --word-diff=porcelain main", "word diff"),
        ("git diff --color-words main", "word diff"),
        ("git diff --output-indicator-new=> main", "hunk of a.py"),
        ("diff a.py README.md", "normal format"),
        ("diff -c a.py README.md", "context format"),
        ("diff -q a.py README.md", "content is missing"),
        ("diff -y a.py README.md", "not a diff"),
        ("gzip -c a.py", "compressed"),
    ],
)
def test_other_formats_are_refused(repo, command, cause):
    repo.commit({"a.py": "one\nx = 1\nthree\n"})
    repo.branch("topic")
    repo.commit({"a.py": "one\nx = 2\nthree\n"})
    with pytest.raises(UsageError, match=cause):
        read(output(repo.path, *command.split()))


def test_a_cut_patch_passes_only_when_cut_between_hunks(repo):
    repo.commit({"a.py": "one\n", "b.py": "".join(f"{number}\n" for number in range(20)), "c.sh": "c\n"})
    repo.write({"a.py": "two\n", "b.py": None, "b2.py": "".join(f"{n}\n" for n in range(21)), "d.png": b"\0\1" * 99})
    (repo.path / "c.sh").chmod(0o755)
    repo.write({"e.py": "e\nf\n"})
    repo.git("add", "-A")
    rows = output(repo.path, "git", "diff", "--cached", "--binary").splitlines(keepends=True)
    for cut in range(1, len(rows)):
        try:
            change = read(b"".join(rows[:cut]))
        except UsageError as error:
            assert "truncated" in str(error)
        else:
            assert rows[cut].startswith(b"diff --git") or change.files[-1].path == "d.png", rows[cut - 1]


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (GIT + b"-more\n", "beyond the count"),
        (GIT + b" context\n\n+more\n", "beyond the count"),
        (GIT + b"--- more\n+more\n", "beyond the count"),
        (GIT + b"-- \n+more\n", "beyond the count"),
        (GIT + b" context\n@@ -9 +9 @@\n-a\n+b\n", "count is too small"),
        (GIT.replace(b"-1,2 +1,2", b"-1,3 +1,3") + GIT, "truncated"),
        (GIT + b"@@ -1 +1 @@\n-a\n+b\n", "overlap"),
        (GIT + b"--- a/next.py\n", "truncated"),
        (GIT + b"diff -u a/next.py b/next.py\n", "truncated"),
        (GIT + b"diff --git", "truncated"),
        (GIT + GIT, "more than once"),
        (GIT.replace(b"-1,2 +1,2", b"-99999999999,2 +1,2"), "line numbers"),
        (GIT.replace(b"-1,2 +1,2", b"-1,2 +1,%s" % (b"9" * 5000)), "hunk header"),
        (GIT.replace(b"-1,2 +1,2 ", b""), "hunk header"),
        (b"".join(GIT.replace(b"app", b"%d" % n).replace(b"1,2", b"4999999,2") for n in range(9)), "span"),
        (GIT.replace(b"index", b"deleted file mode 100644\nindex"), "both sides"),
        (GIT.replace(b"index", b"rename from yarn.lock\nrename to uv.lock\nindex"), "different files"),
        (b"@@ -1 +1 @@\n-a\n+b\n", "no file header"),
        (b"Submodule . 0000..0000:\n", "names no file"),
        (b"Nur in b/src: new.py.\n" + GNU, "content is missing"),
        (GNU + "Binärdateien a/x.py und b/x.py sind verschieden.\n".encode(), "content is missing"),
        (GNU + b"Common subdirectories: a/src and b/src\n", "content is missing"),
        (b"From 1 Mon Sep 17 2001\nContent-Transfer-Encoding: quoted-printable\n\n" + GIT, "quoted-printable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused(patch, cause):
    with pytest.raises(UsageError, match=cause):
        read(patch)


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("src/app.py.orig", "src/app.py", "src/app.py"),
        ("src/app.py", "src/app.py.new", "src/app.py"),
        ("/home/me/old/src/app.py", "/home/me/new/src/app.py", "src/app.py"),
        ("a/one.py", "b/two.py", "two.py"),
        ("a/../../app.py", "b/../../app.py", "app.py"),
        ("a/node_modules/../app.py", "b/node_modules/../app.py", "app.py"),
        ("old\\src\\app.py", "new\\src\\app.py", "src/app.py"),
    ],
)
def test_names(old, new, path):
    (file,) = read(PLAIN.replace(b"a/app.py", old.encode()).replace(b"b/app.py", new.encode())).files
    assert (file.path, file.skipped) == (path, None)


def test_a_first_line_cannot_rename_the_file_that_is_patched():
    (file,) = read(b"diff --git a/yarn.lock b/yarn.lock\n" + PLAIN).files
    assert (file.path, file.skipped) == ("app.py", None)


def test_prose_around_a_patch_is_passed_over():
    assert read(b"- a list\n\n```diff\n" + GIT + b"```\n\n- more\n+ 1\n").key == read(GIT).key
    assert read(b"Subject: a fix\n\n" + GNU + b"Files a/x and b/x are identical\n").key == read(GIT).key
    assert read(GIT.replace(b"py\n", b"py \n") + b"--  \n2.39.5 \n").key == read(GIT).key
    assert read(GIT + b"\nThanks!\n- me\n").key == read(GIT).key


def test_a_whole_diff_quoted_in_a_message_is_no_part_of_the_change(repo):
    repo.commit({"real.py": "x = 1\n"}, "Fix\n\nNot this:\n\n" + GIT.decode(), env={"GIT_AUTHOR_NAME": "Zoë"})
    for command in ("format-patch -1 --stdout", "show"):
        change = read(output(repo.path, "git", *command.split()))
        assert ([file.path for file in change.files], change.authors) == (["real.py"], ("Zoë <dev@example.invalid>",))


def test_svn_binaries_and_properties():
    rule = b"=" * 67 + b"\n"
    patch = b"Index: a.png\n%sCannot display: file marked as a binary type.\nsvn:mime-type = image/png\n" % rule
    patch += b"Index: run.sh\n%s--- run.sh\t(revision 1)\n+++ run.sh\t(working copy)\n\n" % rule
    patch += b"Property changes on: run.sh\n" + b"_" * 67 + b"\nAdded: svn:executable\n## -0,0 +1 ##\n+*\n"
    patch += b"Index: gone.py (deleted)\n" + rule
    picture, gone, script = read(patch).files
    assert (picture.skipped, gone.path, bool(gone.hidden)) == ("binary", "gone.py", True)
    assert script.remarks == ("properties changed: Added: svn:executable +*",)


def test_snapshots_hold_the_hunks_at_their_numbers():
    change = read(GIT.replace(b"-1,2 +1,2", b"-3,2 +4,2"))
    assert (change.old.text("app.py"), change.new.text("app.py")) == ("\n\nkeep\nold\n", "\n\n\nkeep\nnew\n")
    assert (change.new.whole, change.new.text("other.py"), change.new.digest("other.py")) == (False, None, None)
    assert (change.new.containing(["new"]), change.new.containing(["old"])) == (["app.py"], [])
    assert change.key != read(GIT.replace(b"+new", b"+newer")).key


PIECES = [
    *GIT.split(b"\n"),
    *b"--- /dev/null,+++ /dev/null,@@ -0 +0 @@,@@ -1 +1 @@,\\ x,\r,\xff,+\0,-- ,---,literal 1,GIT binary patch".split(
        b","
    ),
    *b'new file mode 1,rename from .,rename to ..,copy to x,Index: ,Index: .,commit 1234567,diff --git " "'.split(b","),
    *b"Binary files . and . differ,Submodule . 0000..0000:,From x Mon Sep 1,From: =?x?q?=,@@ -1 +1 @@\xff\r".split(
        b","
    ),
]


@given(st.lists(st.tuples(st.integers(0, 16), st.integers(0, 1), st.sampled_from(PIECES)), max_size=4))
def test_a_mangled_patch_is_read_or_refused_but_never_crashes(edits):
    rows = (GIT + GIT.replace(b"app", b"two")).split(b"\n")
    for at, dropped, row in edits:
        rows[at : at + dropped] = [row]
    try:
        change = read(b"\n".join(rows))
    except UsageError:
        return
    assert change.files and all(file.path for file in change.files)


def two_mails(repo, *options):
    lines = [f"line {number}\n" for number in range(40)]
    repo.commit({"a.py": "".join(lines), "b.py": "".join(lines), "z.py": "moved = 1\n"})
    repo.commit({"first.py": "one\n"})
    text = "".join(["top\n", *lines[:-1]])
    wide, binary = "wide\ntext\n".encode("utf-16"), bytes(range(256))
    repo.commit({"a.py": text, "a.png": binary, "a.txt": wide, "b.py": text, "z.py": None, "zz.py": "moved = 1\n"})
    return output(repo.path, "git", "format-patch", "--stdout", "-2", *options)


@pytest.mark.parametrize("options", [(), ("--no-signature",), ("--text",), ("--cover-letter",), ("--no-binary",)])
def test_a_mail_cut_between_hunks_or_files_falls_short_of_its_diffstat(repo, options):
    patch = two_mails(repo, *options)
    assert len(read(patch).files) == 6
    later = patch.index(b"[PATCH 2/2]")
    cuts = [found.start() for found in re.compile(rb"^(diff --git|@@ -3)", re.MULTILINE).finditer(patch, later)]
    assert len(cuts) == 7
    for cut in cuts:
        for damaged in (patch[:cut], patch[:cut] + patch):
            with pytest.raises(UsageError, match="truncated"):
                read(damaged)


def test_a_mail_that_reaches_its_signature_may_have_a_stale_diffstat(repo):
    patch = two_mails(repo).replace(b"1 file changed, 1 insertion(+)", b"3 files changed, 9 insertions(+)")
    assert b"9 insertions" in patch and len(read(patch).files) == 6


def test_a_patch_attached_to_its_mail(repo):
    assert len(read(two_mails(repo, "--attach")).files) == 6
