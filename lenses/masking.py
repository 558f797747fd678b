"""Hiding secrets from models, the ledger and the screen."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import count
from os.path import commonprefix

from . import secrets

_PLACEHOLDER = re.compile(r"\[secret:[0-9a-f]{4}\]")
_LEAD = 6  # the characters by which known secrets are indexed; no secret is shorter but the last line of a key
_CUT_SHORT = 12  # a line that ends in this much of a known secret was cut inside it, as git cuts a hunk's heading
_FEW = 200
_ROUNDS = 16


class Masker:
    """Hides `known` values wherever they stand, and other secrets where the detectors recognise them.

    Hiding a secret does not make it known: what one text becomes must not depend on the texts masked before it, or
    equal requests would differ from run to run.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._placeholders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._known: dict[str, list[str]] = {}
        for value in sorted(set(known), key=lambda value: (-len(value), value)):
            self._placeholder(value)
            if len(value) >= _LEAD:
                self._known.setdefault(value[:_LEAD], []).append(value)

    def mask(self, text: str, path: str = "") -> str:
        # A key that is joined to the end of another is recognised only once that one is hidden.
        for _ in range(_ROUNDS):
            before, text = text, self._mask_once(text, path)
            if text == before:
                break
        return text

    def _mask_once(self, text: str, path: str) -> str:
        spans = [(secret.start, secret.end) for secret in secrets.find(text, path)]
        spans += self._known_spans(text)
        if not spans:
            return text
        taken = {position for found in _PLACEHOLDER.finditer(text) for position in range(*found.span())}
        pieces = []
        done = 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end > done and start not in taken:
                start = max(start, done)
                pieces += [text[done:start], self._placeholder(self.unmask(text[start:end]))]
                done = end
        return "".join([*pieces, text[done:]])

    def unmask(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._values.get(found[0], found[0]), text)

    def _known_spans(self, text: str) -> Iterator[tuple[int, int]]:
        for start in self._known_starts(text):
            for value in self._known[text[start : start + _LEAD]]:
                if text.startswith(value, start):
                    yield start, start + len(value)
                elif text.startswith(value[:_CUT_SHORT], start):
                    end = start + len(commonprefix([value, text[start : start + len(value)]]))  # noqa: RUF071
                    if text[end : end + 1] in ("", "\n"):
                        yield start, end

    def _known_starts(self, text: str) -> Iterator[int]:
        if len(self._known) > _FEW:
            yield from (start for start in range(len(text)) if text[start : start + _LEAD] in self._known)
            return
        for lead in self._known:
            start = -1
            while (start := text.find(lead, start + 1)) >= 0:
                yield start

    def _placeholder(self, value: str) -> str:
        if value not in self._placeholders:
            # Four digits collide among the lines of a few keys, and `unmask` must give each its own value back.
            for attempt in count():
                digest = hashlib.sha256(f"{attempt}:{value}".encode(errors="backslashreplace")).hexdigest()
                placeholder = f"[secret:{digest[:4]}]"
                if self._values.setdefault(placeholder, value) == value:
                    break
                if attempt > 20:
                    # Nearly all are in use. Hidden for good is safe; restored to another's value is not.
                    placeholder = "[secret:----]"
                    break
            self._placeholders[value] = placeholder
        return self._placeholders[value]
