"""Measuring a setting against labelled changes."""
