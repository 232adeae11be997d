"""What the harness itself costs: `make bench`. docs/performance.md has the results."""
