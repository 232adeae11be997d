"""Models that users bring: fetch them, accept or refuse them, and fill in missing weights."""
