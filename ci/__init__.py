"""Reviews run by a CI service."""
