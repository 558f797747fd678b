"""Failures of lenses and checks."""


class LensError(Exception):
    """A lens file or lens name is wrong. The message names the file and the cause."""
