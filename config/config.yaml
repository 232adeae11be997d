# Read by every run of this clone. example.yaml shows the keys, and docs/config.md lists them all.
preset: default
