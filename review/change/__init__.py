"""Git and patches, frozen into one Change."""
