"""blindjury and pr-agent, each run as its users would, against a loopback server of its own."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.billing import Meter, changed_lines
from support.model_server import ModelServer
from support.repos import Repo

__all__ = ["Meter", "ModelServer", "Ours", "Peer", "Repo", "Run", "changed_lines"]

STOPWATCH = Path(__file__).with_name("stopwatch.py")
PEER_VERSION = "0.49.0"
PEER_CLEAN = 'review:\n  key_issues_to_review: []\n  security_concerns: "No"\n'


@dataclass(frozen=True)
class Run:
    """CPU seconds include those of child processes. The memory is that of the largest process."""

    code: int
    wall: float
    cpu: float
    mib: float
    out: str
    err: str
    meter: Meter | None = None


def timed(command: Sequence[object], cwd: Path, env: Mapping[str, str] = {}, exits: Sequence[int] = (0,)) -> Run:
    """In an empty home and with no inherited variables, so that no key, proxy or setting takes part."""
    with tempfile.TemporaryDirectory() as home:
        report = Path(home, "report.json")
        done = subprocess.run(
            [sys.executable, "-S", STOPWATCH, report, *map(str, command)],
            cwd=cwd,
            env={"PATH": f"{Path(shutil.which('git')).parent}:/usr/bin:/bin", "HOME": home, "LANG": "C.UTF-8", **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        run = Run(**json.loads(report.read_text()), out=done.stdout, err=done.stderr)
    if run.code not in exits:
        sys.exit(f"{' '.join(map(str, command))} ended with {run.code}:\n{run.err[-2000:]}")
    return run


class Ours:
    """One model, seated twice. Its server stays up, since a judgment is remembered under the model's address."""

    def __init__(self, venv: Path, server: ModelServer, provider: str, config: Path) -> None:
        self.command = venv / "bin" / "blindjury"
        self._server, self._provider, self._config = server, provider, config

    def review(self, repo: Repo, *options: str, meter: Meter | None = None, remember=False, provider="") -> Run:
        if not remember:
            shutil.rmtree(repo.path / ".git" / "blindjury", ignore_errors=True)
        self._config.write_text(self._server.settings("model", provider=provider or self._provider))
        self._server.respond = meter = meter or Meter()
        run = timed([self.command, "review", "--config", self._config, *options], repo.path, exits=(0, 1))
        self._server.requests.clear()
        return replace(run, meter=meter)

    def start(self, repo: Repo, *arguments: str) -> Run:
        return timed([self.command, *arguments], repo.path)

    def imports(self, repo: Repo, *arguments: str) -> set[str]:
        listed = timed([self.command, *arguments], repo.path, {"PYTHONPROFILEIMPORTTIME": "1"}).err
        return set(re.findall(r"\| +([a-z]\w*)", listed))


class Peer:
    def __init__(self, venv: Path, script: Path) -> None:
        if not any(venv.glob(f"lib/*/site-packages/pr_agent-{PEER_VERSION}.dist-info")):
            sys.exit(f"pr-agent {PEER_VERSION} is not installed in {venv}")
        self._venv, self._script = venv, script

    def review(self, repo: Repo) -> Run:
        meter = Meter(PEER_CLEAN)
        with ModelServer(meter) as server:
            run = timed(["bash", self._script, self._venv, repo.path, "main", server.url], repo.path)
        if not meter.calls:
            sys.exit(f"pr-agent asked its model nothing:\n{run.err[-2000:]}")
        return replace(run, meter=meter)

    def start(self, repo: Repo) -> Run:
        """`pr-agent --help`, with the script's own switches against downloads and telemetry."""
        switches = dict(re.findall(r"\b([A-Z][A-Z_]+)=([Tt]rue|false|1)\b", self._script.read_text()))
        tokenizers = next(self._venv.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
        env = {**switches, "TIKTOKEN_CACHE_DIR": str(tokenizers)}
        return timed([self._venv / "bin" / "pr-agent", "--help"], repo.path, env)
