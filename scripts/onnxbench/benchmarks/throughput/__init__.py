"""Several clients on one session."""
