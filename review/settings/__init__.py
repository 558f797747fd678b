"""What the user and the repository configured, and how far it is trusted."""
