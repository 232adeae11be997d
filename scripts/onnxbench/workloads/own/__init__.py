"""Models that users bring: their files, and the inputs that they are fed."""
