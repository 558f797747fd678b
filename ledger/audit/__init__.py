"""The figures of an audit, derived from events alone."""
