"""Reading a spec from a revision or from the disk."""

import os
import posixpath
from pathlib import Path

from ..change.model import Change, Snapshot
from ..errors import UsageError
from .spec import NoSpec, Spec, file_spec, folder_spec

MARKDOWN = (".md", ".markdown")
# A spec is sent to models, so a link would let a repository send any file on this machine.
_LINK = "is a symbolic link, and a spec is not read through links; name the file itself"


def spec_in(snapshot: Snapshot, path: str) -> Spec:
    """`path` names a file or a folder, from the repository's root."""
    path = posixpath.normpath(path.strip().replace("\\", "/"))
    names = _documents(snapshot, path)
    if not names:
        raise NoSpec(f"the spec {path} is not among the repository's files")
    if linked := next(filter(snapshot.is_symlink, names), None):
        raise UsageError(f"{linked} {_LINK}")
    files = {name: snapshot.read(name) or b"" for name in names}
    return file_spec(path, files[path]) if path in files else folder_spec(path, files)


def spec_at(path: Path, root: Path | None = None) -> Spec:
    """A file or folder on the disk. It need not be inside the repository, whose root is `root`."""
    name = _relative(path, root) or path.resolve().name
    if _relative(path, root) and root and not path.resolve().is_relative_to(root.resolve()):
        raise UsageError(f"{name} {_LINK}")
    try:
        if not path.is_dir():
            return file_spec(name, path.read_bytes())
        files = {}
        for file in (Path(parent, each) for parent, _, names in os.walk(path) for each in names):
            if file.suffix.lower() in MARKDOWN:
                if file.is_symlink():
                    raise UsageError(f"{file} {_LINK}")
                files[posixpath.normpath(f"{name}/{file.relative_to(path).as_posix()}")] = file.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the spec {error.filename}: {error.strerror}") from error
    return folder_spec(name, files)


def local_spec(path: Path, change: Change) -> Spec:
    """As a person names it. With --head, the commit's own copy is taken if there is one."""
    root = change.repository.root if change.repository else None
    name = _relative(path, root)
    if name and change.source == "commits" and _documents(change.new, name):
        return spec_in(change.new, name)
    return spec_at(path, root)


def _documents(snapshot: Snapshot, path: str) -> list[str]:
    if snapshot.digest(path) is not None:
        return [path]
    prefix = "" if path == "." else f"{path}/"
    return [name for name in snapshot.paths() if name.startswith(prefix) and name.lower().endswith(MARKDOWN)]


def _relative(path: Path, root: Path | None) -> str | None:
    for whole in (Path(os.path.normpath(path.absolute())), path.resolve()):
        if root and whole.is_relative_to(root.resolve()):
            return whole.relative_to(root.resolve()).as_posix()
    return None
