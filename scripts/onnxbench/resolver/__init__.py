"""Lay the defaults, the preset and the config files over each other."""
