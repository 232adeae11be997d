"""Start, watch and end a child process, and keep a process of ours tidy."""
