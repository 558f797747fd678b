"""What a judge is shown beside the diff."""
