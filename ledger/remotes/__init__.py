"""Places where a team's records meet."""
