"""Where the tool keeps its files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..change.repository import Repository

SETTINGS_FILE = ".blindjury.toml"


def home(repository: Repository | None) -> Path:
    """The folder for the ledger, stored replies and traces. Linked worktrees share it. It may not exist yet."""
    return repository.common_dir / "blindjury" if repository else user_folder()


def user_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("blindjury", appauthor=False)


def user_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("blindjury", appauthor=False) / "config.toml"
