"""Who said what, from the microphones of a meeting."""
