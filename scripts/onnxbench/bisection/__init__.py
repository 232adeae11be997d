"""Find the commit of a git repository that made it slower."""
