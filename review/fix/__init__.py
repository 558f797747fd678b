"""Fixing what is confirmed: the fixer, the guards, the proof, and the cap on rounds."""
