"""The paths, digests and privacy of what is stored."""
