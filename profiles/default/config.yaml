# Snakemake finds this profile unasked, and lays it over any other.
scheduler: greedy
quiet: [host]
rerun-incomplete: true
# What invalidates a result is in its path, so Snakemake's own triggers would only redo reports.
rerun-triggers: [mtime]
