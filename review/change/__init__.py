"""Git and patches, frozen into one Change."""

from .limits import read_patch

__all__ = ["read_patch"]
