"""Where the project's commands run: in a worktree, without secrets, and in a sandbox if there is one."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..case import Case
from ..change.repository import Repository
from . import process, sandbox
from .dependencies import ENVIRONMENTS, lend, python_environment
from .errors import Obstacle
from .process import Ran
from .worktree import Worktree

_PASSED_ON = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|PYTHONPATH|NODE_PATH|LD_LIBRARY_PATH|JAVA_HOME|GOROOT|PYENV_(ROOT|VERSION)"
    r"|SYSTEMROOT|COMSPEC|PATHEXT|WINDIR"
)
_FIXED = {
    "CI": "1",  # or some runners would watch for changes
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",  # a cached module is told from its source only by size and second
    "PIP_REQUIRE_VIRTUALENV": "1",
}
_INSTALLS = re.compile(
    r"\b(install|pip-sync|virtualenv)\b|(-m\s*|\buv\s+)venv\b|\b(uv|pip|pdm|poetry|pipenv|rye)\s+sync\b"
    r"|\b(npm|pnpm|bun)\s+(i|ci)\b|\byarn\s*($|&|;|--)|\bsetup\.py\s+develop\b"
)
_BIN = "Scripts" if os.name == "nt" else "bin"
_SHOWN = 4000


class Bench:
    """Nothing is copied or started until the first command."""

    def __init__(
        self, case: Case, repository: Repository, scratch: Callable[[], Path], mask: Callable[[str], str]
    ) -> None:
        self._case, self._repository, self._scratch, self._mask = case, repository, scratch, mask
        self._root = repository.root
        self._home = Path(case.environ.get("HOME") or Path.home())
        self._worktree: Worktree | None = None
        self._lent: dict[Path, Path] | None = None

    @cached_property
    def sandbox(self) -> str | None:
        return sandbox.find_sandbox(self._case.environ)

    async def run(self, tree: str, command: str) -> Ran:
        """On a clean copy of `tree`. The output is masked."""
        try:
            worktree = self._worktree or await self.prepare()
            worktree.show(tree)
            return await self._run(worktree, command)
        except OSError as error:
            raise Obstacle(f"The temporary worktree could not be used: {error}") from error

    async def prepare(self) -> Worktree:
        """Setup runs once, on the reviewed code."""
        setup, tree = self._case.settings.setup_command, self._case.change.tree
        assert tree is not None
        folder = self._scratch()
        for name in ("home", "tmp", "site"):
            (folder / name).mkdir()
        shutil.copy(Path(__file__).with_name("redirect.py"), folder / "site" / "sitecustomize.py")
        worktree = Worktree(self._repository, folder / "worktree")
        worktree.show(tree)
        # An installer must not get hold of the user's own environment, or it would point that at the worktree.
        installs = bool(setup and _INSTALLS.search(setup))
        if not installs:
            self._lent = lend(self._repository, worktree, sandboxed=bool(self.sandbox))
        if setup and not (ran := await self._run(worktree, setup)).passed:
            where = " in the sandbox, which has no network" if self.sandbox else ""
            raise Obstacle(f"setup_command failed{where}: {ending(ran, 600)}")
        if installs:
            self._lent = lend(self._repository, worktree, sandboxed=bool(self.sandbox))
        worktree.keep_additions()
        self._worktree = worktree
        return worktree

    async def _run(self, worktree: Worktree, command: str) -> Ran:
        settings, env, wrapper = self._case.settings, self._environment(worktree), []
        if self.sandbox:
            commands = [settings.test_command or "", settings.setup_command or ""]
            readable = sandbox.toolchain(env["PATH"], commands, self._root, self._home)
            wrapper = sandbox.wrapper(self.sandbox, worktree.folder, self._root, self._home, readable, self._lent or {})
        else:
            command = re.sub(rf"{re.escape(str(self._root))}(?![\w.-])", lambda _: str(worktree.folder), command)
        ran = await process.run(command, wrapper, worktree.folder, env, settings.fix.timeout_seconds)
        if ran.code == 1 and ran.output.startswith("bwrap: "):
            raise Obstacle(f"The sandbox could not be set up: {ran.output.strip()}")
        output = ran.output.replace(f"{worktree.folder}{os.sep}", "").replace(f"{self._root}{os.sep}", "")
        return replace(ran, output=self._mask(output))

    def _environment(self, worktree: Worktree) -> dict[str, str]:
        environ, scratch = self._case.environ, worktree.folder.parent
        top = self._root if self.sandbox else worktree.folder
        env = {name: value for name, value in environ.items() if _PASSED_ON.fullmatch(name)} | _FIXED
        users = python_environment(self._root, environ)
        made = [top / name for name in ENVIRONMENTS if self._made_by_setup(worktree, name)]
        path = environ.get("PATH", os.defpath).split(os.pathsep)
        if self._lent is None:
            path = [
                str(top / ".venv" / _BIN),
                *(entry for entry in path if not (Path(entry).parent / "pyvenv.cfg").exists()),
            ]
        elif python := next(iter(made), users):
            path.insert(0, str(python / _BIN))
            env |= {"VIRTUAL_ENV": str(python), "UV_NO_SYNC": "1"}
        env["PATH"] = os.pathsep.join([str(top / "node_modules" / ".bin"), *path])

        # With a src layout and an ordinary install, tests would import the installed copy.
        imports = [str(top / "src")] if any(worktree.folder.glob("src/*/__init__.py")) else []
        if self.sandbox:
            env["HOME"] = str(self._home)
        else:
            imports.insert(0, str(scratch / "site"))
            env |= {"BLINDJURY_REPOSITORY": str(self._root), "BLINDJURY_WORKTREE": str(top)}
            env |= dict.fromkeys(("HOME", "USERPROFILE"), str(scratch / "home"))
            env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch / "tmp"))
            if (self._home / ".local" / "lib").is_dir():
                env["PYTHONUSERBASE"] = str(self._home / ".local")
        if imports := [*imports, *filter(None, [env.get("PYTHONPATH")])]:
            env["PYTHONPATH"] = os.pathsep.join(imports)
        return env

    def _made_by_setup(self, worktree: Worktree, name: str) -> bool:
        folder = worktree.folder / name
        return not folder.is_symlink() and (folder / "pyvenv.cfg").is_file()


def ending(ran: Ran, length: int = _SHOWN) -> str:
    """The end of the output, where runners put what failed."""
    output = ran.output.strip()
    return output if len(output) <= length else "..." + output[-length:]
