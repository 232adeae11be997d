# Read by every run of this clone. example.yaml shows the keys, and docs/config.md lists them all.
# yaml-language-server: $schema=schema.json
preset: default
