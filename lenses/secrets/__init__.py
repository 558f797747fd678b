"""Finding credentials in text."""

from . import assignments, private_keys, providers
from .secret import Secret


def find(text: str, path: str = "") -> list[Secret]:
    """In order, never overlapping, each within one line. `path` says what kind of file the text is from."""
    found = [*private_keys.find(text), *providers.find(text, path), *assignments.find(text, path)]
    kept: list[Secret] = []
    # The sort is stable, so of two detectors that agree the more specific one names the secret.
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not kept or secret.start >= kept[-1].end:
            kept.append(secret)
    return kept
