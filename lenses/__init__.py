"""What to look for: lens files, routing by risk, and the deterministic checks."""
