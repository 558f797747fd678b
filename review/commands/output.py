"""Where a command's result goes."""

import json
import sys
from pathlib import Path

from ..errors import UsageError


def check_writable(output: Path | None) -> None:
    """Called before the work, so that a mistyped folder does not cost a review."""
    if output is None:
        return
    if output.is_dir():
        raise UsageError(f"--output {output} is a folder; name a file")
    if not output.parent.is_dir():
        raise UsageError(f"--output {output}: the folder {output.parent} does not exist")


def emit(text: str, output: Path | None = None) -> None:
    if output is None:
        sys.stdout.write(text)
        return
    try:
        output.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}") from error


def emit_json(data: object, output: Path | None = None) -> None:
    emit(json.dumps(data, indent=2) + "\n", output)
