# One sample. Threads keep it alone unless --set-threads is given, `machine` unless --resources is.
# Its record is its log: what a failing worker printed is in the `reason`.
rule measure:
    input:
        bench.needs,
    output:
        record="results/raw/{place,[^/]+/[^/]+}/{case,[^/]+}/{sample,[^/]+}.json",
    priority: bench.priority
    threads: bench.cores
    resources:
        machine=MACHINE,
    params:
        launcher=bench.launcher,
    shell:
        "exec {params.launcher} {output.record:q}"


# On a cluster: the missing samples of one comparison, in order, on one exclusive node.
# The records are not outputs, so a job that is cancelled keeps those that it finished.
rule measure_comparison:
    input:
        bench.needs,
    output:
        receipt="results/.state/blocks/{key,[^/]+}.json",
    log:
        "results/logs/measure-{key}.log",
    resources:
        mem_mb=bench.mem_mb,
        runtime=bench.runtime,
        slurm_extra=bench.slurm_extra,
    params:
        task=bench.task,
    shell:
        "exec {params.task} block {wildcards.key:q} 2> >(tee {log:q} >&2)"
