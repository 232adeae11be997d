"""Resolve, install and probe an implementation."""
