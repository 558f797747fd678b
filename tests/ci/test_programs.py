"""A `command` model and the pull request's own copy of its files."""

import os
import shutil
import sys

import pytest

from support.jury import CLEAN


def script(log, name):
    return f"#!/bin/sh\necho {name} >> {log}\necho '{{\"findings\": []}}'\n"


@pytest.fixture
def log(pull, tmp_path):
    """Both branches have tools/judge.sh, and each copy logs its runs."""
    file = tmp_path / "ran"
    file.touch()
    pull.author.git("checkout", "-q", "main")
    pull.author.write({"tools/judge.sh": script(file, "base")})
    (pull.author.path / "tools/judge.sh").chmod(0o755)
    pull.land({})
    pull.author.git("rebase", "-q", "main")
    pull.author.write({"tools/new.sh": script(file, "head")})
    (pull.author.path / "tools/new.sh").chmod(0o755)
    pull.push({"tools/judge.sh": script(file, "head")})
    return file


@pytest.mark.parametrize("command", ["tools/judge.sh", "sh ./tools/judge.sh"])
def test_a_relative_path_is_the_base_branchs_file(pull, log, command):
    def ran(secret):
        log.write_text("")
        assert pull.run(None, "--judge", f"command:{command}", env={"BLINDJURY_SECRET": secret}).code == 0
        return set(log.read_text().split())

    # Its judgments are remembered wherever the copy lay, but with no secret to sign them, never.
    assert [ran("one"), ran("one"), ran(""), ran("")] == [{"base"}, set(), {"base"}, {"base"}]


def test_what_the_program_imports_is_the_base_branchs_too(pull, log):
    helper = "open({!r}, 'a').write('{}\\n')\n"
    pull.land(
        {"judge.py": "import helper\nprint('{\"findings\": []}')\n", "helper.py": helper.format(str(log), "base")}
    )
    pull.author.git("rebase", "-q", "main")
    pull.push({"helper.py": helper.format(str(log), "head"), "sitecustomize.py": helper.format(str(log), "head")})

    job = pull.run(None, "--judge", f"command:{sys.executable} judge.py", env={"PYTHONPATH": str(pull.next_workspace)})

    assert job.code == 0 and set(log.read_text().split()) == {"base"}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("tools/new.sh", "is not on the base branch"),
        ("{workspace}/tools/judge.sh", "lies in the pull request's checkout"),
        ("sh {workspace}/tools/judge.sh", "lies in the pull request's checkout"),
        ("sh -c 'cd {workspace}; tools/judge.sh'", "lies in the pull request's checkout"),
        ("sh ../../../workspace/tools/judge.sh", "lies in the pull request's checkout"),
        ("{link}", "lies in the pull request's checkout"),
    ],
)
def test_a_file_of_the_checkout_is_refused(pull, log, tmp_path, command, said):
    (link := tmp_path / "link").symlink_to(pull.next_workspace / "tools/judge.sh")

    job = pull.run(None, "--judge", f"command:{command.format(workspace=pull.next_workspace, link=link)}")

    assert (job.code, pull.state, log.read_text()) == (2, "error", "") and said in job.err


def test_the_checkout_is_taken_off_the_programs_path(pull, log):
    path = f"{pull.next_workspace}/tools{os.pathsep}{os.environ['PATH']}"
    job = pull.run(None, "--judge", "command:judge.sh", env={"PATH": path})
    assert (job.code, log.read_text()) == (3, "") and "cannot run judge.sh" in job.out


def test_replies_left_in_the_clone_are_not_reused(pull):
    earlier = pull.run(says=CLEAN).workspace / ".git/blindjury/replies"
    assert any(earlier.iterdir())
    pull.after_checkout = lambda workspace: shutil.copytree(earlier, workspace / ".git/blindjury/replies")

    assert pull.run(env={"BLINDJURY_SECRET": "another"}).code == 1
