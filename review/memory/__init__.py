"""What the team has decided: writing notes, choosing those that judges get, and proposing lens rules."""
