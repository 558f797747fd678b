"""Settings files, and a person at a terminal."""

import os
import sys
from contextlib import contextmanager

import pytest

from blindjury.review.settings.home import user_file

SERVER = """
[models.a]
provider = "openai-compatible"
model = "some-model"
base_url = "http://127.0.0.1:8080/v1"
"""
SEATED = SERVER + '[roles]\njudges = ["a"]\n'


def write_user_settings(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(text)


@contextmanager
def typing(answer):
    """Standard input and error are a real terminal, with the answer typed. Yields a reader of the screen."""
    keyboard, device = pytest.importorskip("pty").openpty()
    os.write(keyboard, answer.encode())
    with os.fdopen(device, "w") as screen, os.fdopen(os.dup(device)) as typed, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", typed)
        patch.setattr(sys, "stderr", screen)

        def shown():
            print("<end>", file=screen, flush=True)
            seen = b""
            while not seen.endswith(b"<end>\r\n"):
                seen += os.read(keyboard, 65536)
            return seen.decode().removesuffix("<end>\r\n")

        yield shown
    os.close(keyboard)
