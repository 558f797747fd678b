"""The lasting record: immutable events, and everything derived from them."""
