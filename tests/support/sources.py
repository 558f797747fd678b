"""Changed files as routing and the checks see them, and made-up credentials."""

import random
import string

from blindjury.lenses.source import Source

ALPHANUMERIC = string.ascii_letters + string.digits


def source(path, text="", *, added=None, removed=(), old_path=None):
    """A whole file. `added` lists line numbers; by default every line is new."""
    lines = dict(enumerate(text.split("\n"), 1)) if text else {}
    chosen = lines if added is None else {number: lines[number] for number in added}
    return Source(path, chosen, list(removed), lambda: text, old_path=old_path)


def fragment(path, text, *, at=40, removed=()):
    """One hunk of a bare patch, all of it new, starting on line `at`."""
    added = dict(enumerate(text.split("\n"), at))
    return Source(path, added, list(removed), lambda: "\n" * (at - 1) + text + "\n", whole=False)


def noise(length, alphabet=ALPHANUMERIC, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def private_key(lines=6, seed=1):
    """The header, the body's lines and the footer."""
    body = [noise(64, ALPHANUMERIC + "+/", seed * 1000 + line) for line in range(lines)] + [noise(22, seed=seed) + "=="]
    return ["-----BEGIN RSA " + "PRIVATE KEY-----", *body, "-----END RSA " + "PRIVATE KEY-----"]
