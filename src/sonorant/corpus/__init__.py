"""Corpus layouts."""
