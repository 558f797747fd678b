"""What a provider with a prompt cache would bill, and which changed lines each judge was sent.

A prefix that an already answered request carried to the same model counts 0.1, and the rest 1.25. The unit is a
character, and tools and schemas count as prompt.
"""

import bisect
import json
import re
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

READ, WRITE = 0.1, 1.25
_SHARD_END = re.compile(r"</change-[0-9a-f]{8}>")
_BESIDE_THE_TEXT = ("tools", "response_format", "text", "output_config")


@dataclass(frozen=True)
class Call:
    model: str
    prompt: str
    cached: int
    cached_at_mark: int = 0  # by a cache that keeps and reads a prefix only where the request marks one

    @property
    def shard_end(self):
        found = _SHARD_END.search(self.prompt)
        return found.end() if found else 0

    @property
    def prefix(self):
        return self.prompt[: self.shard_end]

    @property
    def brief(self):
        return self.prompt[self.shard_end :]


class Meter:
    """A `respond` for ModelServer. `reply` is a reply, or a function from the request to one."""

    def __init__(self, reply=None, seconds=0):
        self.calls = []
        self._reply, self._seconds = reply or {"findings": []}, seconds
        self._answered = defaultdict(list)  # sorted, so that the longest shared prefix is with a neighbour
        self._marked = set()
        self._lock = threading.Lock()

    def __call__(self, seen):
        prompt = json.dumps([seen.body[key] for key in _BESIDE_THE_TEXT if key in seen.body]) + seen.text
        marks = {end: (seen.model, hash(prompt[:end])) for end in _marks(seen, prompt)}
        with self._lock:
            answered = self._answered[seen.model]
            at = bisect.bisect(answered, prompt)
            cached = max((_shared(prompt, other) for other in answered[max(at - 1, 0) : at + 1]), default=0)
            at_mark = max((end for end, entry in marks.items() if entry in self._marked), default=0)
            self.calls.append(Call(seen.model, prompt, cached, at_mark))
        time.sleep(self._seconds)
        reply = self._reply(seen) if callable(self._reply) else self._reply
        with self._lock:
            bisect.insort(answered, prompt)
            self._marked.update(marks.values())
        return reply

    @property
    def sent(self):
        return sum(len(call.prompt) for call in self.calls)

    @property
    def billed(self):
        return sum(_bill(call, call.cached) for call in self.calls)

    @property
    def billed_at_marks(self):
        return sum(_bill(call, call.cached_at_mark) for call in self.calls)

    def readings(self):
        """The changed lines that went out with each model and brief, which is to say each judge, lens and pass."""
        lines, found = cache(_listed), defaultdict(Counter)
        for call in self.calls:
            found[call.model, call.brief].update(lines(call.prefix))
        return found


def _marks(seen, prompt):
    """Where the blocks of text end that carry a `cache_control`."""
    contents = [message["content"] for message in seen.body.get("messages", ())]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    texts = [block["text"] for block in blocks if "cache_control" in block and "text" in block]
    return [prompt.rindex(text) + len(text) for text in texts]


def _bill(call, cached):
    return READ * cached + WRITE * (len(call.prompt) - cached)


def _shared(a, b):
    return bisect.bisect(range(1, len(a) + 1), False, key=lambda end: not b.startswith(a[:end]))


def _listed(prefix):
    lines, path = Counter(), None
    for row in prefix.rpartition("\n<change-")[2].split("\n"):
        if header := re.match(r"=== (.+) \(", row):
            path = header[1]
        elif changed := re.match(r"\d+([+-]) ?(.*)", row):
            lines[path, *changed.groups()] += 1
    return lines


def changed_lines(repo, base="main"):
    """By git's own account: how often each path, sign and text occurs."""
    lines = Counter()
    for section in ("\n" + repo.git("diff", "--no-renames", f"{base}...HEAD")).split("\ndiff --git a/")[1:]:
        path, hunks = section.partition(" b/")[0], section.partition("\n@@")[2]
        lines.update((path, row[0], row[1:]) for row in hunks.split("\n") if row.startswith(("+", "-")))
    return lines
