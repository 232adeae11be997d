# snakemake --profile profiles/slurm; see docs/cluster.md.
executor: slurm
jobs: 50
cores: 1024
local-cores: 2
latency-wait: 60
# These two need no accounting database. Remove them if your site requires an account.
slurm-status-command: squeue
slurm-no-account: true
slurm-init-seconds-before-status-checks: 2
seconds-between-status-checks: 2
