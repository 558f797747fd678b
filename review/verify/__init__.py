"""Does this change do what its spec asks? `pipeline.verify` answers; `sources` reads the spec."""
