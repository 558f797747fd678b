"""The failure that the user can mend."""


class UsageError(Exception):
    """Bad usage, settings or input. The message names the cause; the command exits with 2."""
