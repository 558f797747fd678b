"""The review pipeline and its command line."""
