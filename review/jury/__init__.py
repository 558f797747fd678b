"""From the judges' claims to agreed findings."""
