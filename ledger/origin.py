"""Which repository a ledger belongs to."""

import os
import re
import subprocess
from pathlib import Path

_HOSTED = re.compile(r"(?!file:)[\w+.-]+://(?:[^/]*@)?([^/:]+)(?::\d*)?(.*)|(?:[^/]*@)?([^/:\\]{2,}):(?!//)(.*)", re.S)


def is_hosted(url: str) -> bool:
    """False for a folder on this machine."""
    return _HOSTED.fullmatch(url) is not None


def name_of(url: str) -> str:
    """`host/owner/name`, the same over HTTPS and SSH and free of credentials. Of a local path, only its last name."""
    if hosted := _HOSTED.fullmatch(url):
        host, path = hosted[1] or hosted[3], re.split("[?#]", hosted[2] or hosted[4] or "")[0]
        return f"{host}/{path.strip('/').removesuffix('.git')}".lower()
    return Path(url.rstrip("/\\").removesuffix(".git")).name


def repository_of(folder: Path) -> str:
    """The name of the repository in whose git directory this ledger lies, by its `origin`; "" if it lies in none."""
    git_dir = folder.absolute().parent.parent
    if not (git_dir / "HEAD").is_file():
        return ""
    try:
        command = ["git", "config", "--file", str(git_dir / "config"), "--get", "remote.origin.url"]
        url = os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout).strip()
    except OSError:
        url = ""
    return name_of(url or str(git_dir))
