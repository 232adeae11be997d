"""Stored runs: load a results folder or an archive as typed objects, and write an archive."""
