"""One load in a new process, with no warm-up."""
