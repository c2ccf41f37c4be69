"""Scorers, which say how well a frame fits an HMM state, and their estimators."""
