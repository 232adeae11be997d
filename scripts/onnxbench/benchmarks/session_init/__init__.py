"""From opening the file to a first output, imports left out."""
