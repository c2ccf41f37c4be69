"""Word and boundary errors."""
