"""profile: where in a model each runtime spends its time, and where they differ."""
