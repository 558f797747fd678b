"""The part of an audit that needs git, and its reports."""
