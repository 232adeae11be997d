"""One load, then one save of a fully read model."""
