"""Written text to the words that may be said for it."""
