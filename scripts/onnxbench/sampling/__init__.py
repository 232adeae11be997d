"""Decide which records count and which sample is taken next, and take it."""
