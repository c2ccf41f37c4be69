"""N-grams over any tokens."""
