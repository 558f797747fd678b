"""Running a fix's regression test before and after it, and the project's suite around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...lenses.paths import is_test
from ..settings.schema import Settings
from .bench import Bench, ending
from .draft import Draft
from .errors import Obstacle, Rejected
from .process import Ran
from .runners import commands_for
from .scope import Revision, words

_NO_TESTS = re.compile(
    r"No module named '?pytest|\bno tests ran\b|\bRan 0 tests\b|No tests? (files )?found|^\d+ deselected", re.M
)
_UNLOADED = re.compile(
    r"\b(Import|ModuleNotFound|Indentation)Error: |ERROR collecting|errors? during collection|fixture '\w+' not found"
    r"|_FailedTest|Cannot find (module|package)|ERR_(MODULE_NOT_FOUND|REQUIRE_ESM|UNKNOWN_FILE_EXTENSION)"
    r"|does not provide an export|Test suite failed to run|Failed to (load|resolve)|\[build failed\]|could not compile"
)
_MISSING_NAME = re.compile(
    r"has no attribute '(\w+)'|(\w+)\)? is not a (?:function|constructor)|keyword argument '(\w+)'"
)
_FAILING = re.compile(
    r"^(?:FAILED (\S+::\S+)|(?:FAIL|ERROR): (\w+ \(.+\))|\s*not ok \d+ - (.+)|\s*--- FAIL: (\S+))", re.M
)
_COVERAGE_ONLY = re.compile(r"Required test coverage .* not reached[^\n]*\n(?s:.*)^=*\s*\d+ passed", re.M)

NO_SANDBOX = "Its test was not run: there is no sandbox. Install bubblewrap, or pass --allow-unsandboxed."


@dataclass(slots=True)
class Evidence:
    """Filled in as commands run, so that a rejection keeps what led to it."""

    proven: bool = False
    before: str = ""
    after: str = ""
    output: str = ""  # of the command that a fix was rejected for
    remark: str = ""


class Prover:
    def __init__(self, bench: Bench, settings: Settings, origin: Draft, *, require_sandbox: bool) -> None:
        self._bench, self._settings, self._origin = bench, settings, origin
        self._require_sandbox = require_sandbox
        self._suites: dict[str | None, Ran] = {}
        self._proofs: dict[str | None, tuple[str, ...]] = {}  # by tree: the commands that proved the fixes in it
        self.notices: list[str] = []

    async def begin(self) -> None:
        """Before the fixer is paid: find out whether its work can be checked."""
        if not self._settings.test_command:
            return
        if self._require_sandbox and not self._bench.sandbox:
            raise Obstacle(
                "No fix was tried: test_command must run in a sandbox, and bubblewrap is absent or cannot start."
            )
        ran = await self._suite(self._origin)
        if ran.never_started:
            raise Obstacle(f"No fix was tried: test_command could not start. {ending(ran, 300)}")
        if not self._bench.sandbox:
            self.notices.append("test_command ran without a sandbox: bubblewrap is absent or cannot start.")
        if not ran.passed:
            last = ending(ran, 300).rpartition("\n")[2]
            self.notices.append(f"test_command was already failing before any fix. {last}".strip())

    async def examine(self, before: Draft, after: Draft, revisions: Sequence[Revision], evidence: Evidence) -> None:
        proofs = self._proofs.get(before.tree, ())
        tests = [revision for revision in revisions if is_test(revision.path)]
        if tests and not self._runs_written_tests:
            evidence.remark = NO_SANDBOX
        elif tests:
            proofs += await self._prove(before, after, revisions, evidence)
        if self._settings.test_command:
            await self._keep_suite(before, after, evidence)
        for command in self._proofs.get(before.tree, ()):
            if command != self._settings.test_command and not (ran := await self._run(after, command)).passed:
                evidence.output = ending(ran)
                raise Rejected("It makes the test that proved an earlier fix fail.")
        self._proofs[after.tree] = proofs

    @property
    def _runs_written_tests(self) -> bool:
        return bool(self._bench.sandbox) or (self._settings.fix.allow_unsandboxed and not self._require_sandbox)

    async def _prove(
        self, before: Draft, after: Draft, revisions: Sequence[Revision], evidence: Evidence
    ) -> tuple[str, ...]:
        """The command that proved it, if one did."""
        tests = [revision for revision in revisions if is_test(revision.path)]
        for command in commands_for(tests, after.files, self._settings.test_command):
            fixed = await self._run(after, command)
            if not (fixed.never_started or _NO_TESTS.search(fixed.output)):
                break
        else:
            evidence.remark = "Its test was not run: no runner for it was found."
            return ()
        unfixed = await self._run(
            before.with_files({test.path: after.files.read(test.path) for test in tests}), command
        )
        evidence.before, evidence.after = ending(unfixed), ending(fixed)
        if command == self._settings.test_command and not (await self._suite(before)).passed:
            evidence.remark = "Its test proves nothing: it ran with a suite that was already failing."
        elif not _passed(fixed) and _UNLOADED.search(fixed.output) and _UNLOADED.search(unfixed.output):
            evidence.remark = "Its test proves nothing: it could not be loaded, before the fix or after."
        elif not _passed(fixed):
            evidence.output = evidence.after
            raise Rejected("Its own regression test fails with the fix in place.")
        elif doubt := _doubt(unfixed, [revision for revision in revisions if revision not in tests]):
            evidence.remark = f"Its test proves nothing: {doubt}."
        else:
            evidence.proven = True
        return (command,) if evidence.proven and fixed.passed else ()

    async def _keep_suite(self, before: Draft, after: Draft, evidence: Evidence) -> None:
        was = await self._suite(before)
        now = was if was.code is None else await self._suite(after)  # one time limit is enough to wait out
        if now.passed:
            return
        failed, failing = _failing(was), _failing(now)
        if was.passed:
            problem = "run out of time" if now.code is None else "fail"
            evidence.output = ending(now)
            raise Rejected(f"It makes test_command {problem}, which passed before{_some(failing)}.")
        if failed and failed < failing:
            evidence.output = ending(now)
            raise Rejected(f"test_command was already failing, and now more tests fail{_some(failing - failed)}.")
        evidence.remark = f"{evidence.remark} test_command was already failing, and still is.".strip()

    async def _suite(self, draft: Draft) -> Ran:
        if not self._runs_written_tests:
            draft = draft.with_files({path: self._origin.files.read(path) for path in draft.touched if is_test(path)})
        if draft.tree not in self._suites:
            self._suites[draft.tree] = await self._run(draft, self._settings.test_command or "")
        return self._suites[draft.tree]

    async def _run(self, draft: Draft, command: str) -> Ran:
        assert draft.tree is not None
        return await self._bench.run(draft.tree, command)


def _passed(ran: Ran) -> bool:
    """One test alone never meets a project's bar for coverage."""
    return ran.passed or bool(_COVERAGE_ONLY.search(ran.output))


def _doubt(unfixed: Ran, sources: Sequence[Revision]) -> str | None:
    """Why the run before the fix did not show the defect."""
    if _passed(unfixed):
        return "it passes without the fix too"
    if unfixed.code is None:
        return "without the fix it ran out of time"
    brought = words(*(one.after for one in sources)) - words(*(one.before or "" for one in sources))
    missing = {name for names in _MISSING_NAME.findall(unfixed.output) for name in names}
    if _UNLOADED.search(unfixed.output) or missing & brought:
        return "without the fix it fails on an import or a name that is not there"
    return None


def _failing(ran: Ran) -> set[str]:
    return {"".join(names) for names in _FAILING.findall(ran.output)}


def _some(names: set[str]) -> str:
    listed = sorted(names)
    return f": {', '.join(name[:200] for name in listed[:3])}{', ...' if len(listed) > 3 else ''}" if listed else ""
