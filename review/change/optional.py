"""Reading files that a review can do without."""

from .blobs import MissingObject
from .model import Snapshot


def content_if_held(snapshot: Snapshot, path: str) -> bytes | None:
    """None also for a file whose content this clone lacks."""
    try:
        return snapshot.read(path)
    except MissingObject:
        return None
