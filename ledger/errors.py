"""Failures of the ledger."""


class LedgerError(Exception):
    """The ledger cannot do what was asked. The message names the cause."""
