"""The one bounded conversation that judges and the fixer share."""
