"""Reading, spelling and validating the config, which is frozen once it is resolved."""
