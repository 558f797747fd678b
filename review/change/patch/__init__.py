"""A patch file, read right or refused with the cause."""
