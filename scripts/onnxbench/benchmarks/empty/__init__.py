"""A worker that does nothing, which shows what the harness itself costs."""
