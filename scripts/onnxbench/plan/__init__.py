"""From the config to cases, fingerprints and an order of jobs."""
