import re
from pathlib import Path

import pytest

from blindjury.review.change.repository import Repository
from blindjury.review.errors import UsageError
from blindjury.review.settings.home import home, user_folder
from blindjury.review.settings.load import ignore_patterns, load, load_trusted
from blindjury.review.settings.schema import Settings
from support.repos import PROJECT
from support.settings import SEATED, write_user_settings


def test_without_files_or_keys_the_defaults_hold(repo):
    assert load(repo.path) == Settings()


def test_the_repository_goes_over_the_user_key_by_key(repo):
    write_user_settings('block_at = "low"\npasses = 2\n[limits]\ntool_steps = 3\nshard_tokens = 999\n')
    repo.write({".blindjury.toml": 'block_at = "medium"\n[limits]\ntool_steps = 5\n', "deep/er/x": ""})
    settings = load(repo.path / "deep/er")
    assert (settings.block_at, settings.passes) == ("medium", 2)
    assert (settings.limits.tool_steps, settings.limits.shard_tokens) == (5, 999)


def test_config_replaces_the_repository_file_and_is_trusted(repo):
    write_user_settings("passes = 2\n")
    repo.write({".blindjury.toml": "not even TOML", "other.toml": SEATED})
    settings = load(repo.path, Path("other.toml"))
    assert (settings.passes, settings.roles.judges) == (2, ("a",))


def test_roles_may_name_models_from_the_other_file(repo):
    write_user_settings(SEATED)
    repo.write({".blindjury.toml": '[roles]\nreferee = "a"\n'})
    roles = load(repo.path).roles
    assert (roles.judges, roles.referee) == (("a",), "a")


def test_a_repository_cannot_cancel_what_the_user_denies(repo):
    write_user_settings('[permissions]\ndeny = ["private/"]\n')
    repo.write({".blindjury.toml": "[permissions]\ndeny = []\n"})
    assert "private/" in load(repo.path).permissions.deny


def test_unreadable_files_are_named(repo):
    with pytest.raises(UsageError, match=r"missing\.toml: No such file"):
        load(repo.path, Path("missing.toml"))
    (repo.path / ".blindjury.toml").mkdir()
    with pytest.raises(UsageError, match=r"\.blindjury\.toml: not a regular file"):
        load(repo.path)


def test_an_error_names_the_file_that_holds_the_mistake(repo):
    write_user_settings('[roles]\njudges = ["nobody"]\n')
    repo.write({".blindjury.toml": "passes = 1\n"})
    with pytest.raises(UsageError, match=r"config\.toml: roles\.judges"):
        load(repo.path)


def test_ci_reads_one_file_and_not_the_users():
    write_user_settings("passes = 2\n")
    settings = load_trusted(SEATED.encode(), "base", environ={})
    assert (settings.passes, settings.roles.judges) == (4, ("a",))
    assert load_trusted(None, "base", environ={}) == Settings()


def test_a_change_cannot_exempt_itself(repo):
    write_user_settings('ignore = ["mine/"]\n')
    repo.write({".blindjury.toml": 'ignore = ["*"]\n', "other.toml": 'ignore = ["chosen/"]\n'})
    base = b'ignore = ["vendor/"]\n'
    assert ignore_patterns(repo.path, None, base, {}) == ("mine/", "vendor/")
    assert ignore_patterns(repo.path, None, None, {}) == ("mine/",)
    assert ignore_patterns(repo.path, Path("other.toml"), base, {}) == ("mine/", "chosen/")


@pytest.mark.parametrize(
    ("base", "kept"),
    [
        (b"ignore = [", ()),
        (b'ignore = "x"', ()),
        (b"\xff\x00\x01", ()),
        (b'typo = 1\nignore = ["a/", 3, "!"]', ("a/",)),
    ],
)
def test_a_broken_base_file_does_not_prevent_the_review_of_its_repair(repo, base, kept):
    assert ignore_patterns(repo.path, None, base, {}) == kept


def test_linked_worktrees_share_a_home(repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    assert home(Repository.find(tmp_path / "linked")).resolve() == (repo.path / ".git/blindjury").resolve()
    assert home(None) == user_folder()
    assert user_folder().is_relative_to(Path.home())


def test_the_manual_has_every_key_and_a_working_example():
    manual = (PROJECT / "docs/settings.md").read_text()
    assert load_trusted(manual.split("```toml")[1].split("```")[0].encode(), "manual", environ={}).roles.judges
    schema = Settings.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table["properties"]}
    assert {key for key in keys if not re.search(rf"[`. \[]{key}[`.,\] ]", manual)} == set()
