"""A whole model in steady state."""
