"""One protocol for every model provider."""
