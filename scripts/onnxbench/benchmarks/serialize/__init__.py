"""A model to bytes and back, in memory."""
