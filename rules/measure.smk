# One sample, or one round in which rivals take turns, whose last record is then the output.
# The operator cases of such a round share a job, and with it the imports of their libraries.
# Threads keep it alone unless --set-threads is given, and `machine` unless --resources is.
# What a failing library printed is in the record. The log is written only if the job itself fails.
rule measure:
    input:
        bench.sample_needs,
    output:
        record="results/raw/{place,[^/]+/[^/]+}/{case,[^/]+}/{sample,[^/]+}.json",
    log:
        ".onnxbench/logs/measure/{place}/{case}-{sample}.log",
    priority: bench.priority
    threads: bench.cores
    resources:
        machine=MACHINE,
    params:
        launcher=bench.launcher,
        key=bench.spec_key,
    shell:
        "exec {params.launcher} {output.record:q} {params.key:q} {log:q}"


# On a cluster: the missing samples of one comparison, in order, on one exclusive node.
# The records are not outputs, so a job that is cancelled keeps those that it finished.
rule measure_comparison:
    input:
        bench.needs,
    output:
        receipt=".onnxbench/state/blocks/{key,on-[^/]+}.json",
    log:
        ".onnxbench/logs/measure-{key}.log",
    resources:
        mem_mb=bench.node_mem_mb,
        runtime=bench.runtime,
        slurm_extra=bench.slurm_extra,
        # Without this, the job step gets one core, even on an exclusive node.
        cpus_per_task=-1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} block {wildcards.key:q} 2> >(tee {log:q} >&2)"


# On one machine: the samples that no plan can count, after all others. It measures each comparison
# of `samples: auto` from its second round until it is settled, and then any finalists once more.
rule settle:
    input:
        bench.needs,
    output:
        receipt=".onnxbench/state/blocks/{key,settle-[^/]+}.json",
    log:
        ".onnxbench/logs/{key}.log",
    localrule: True
    threads: bench.cores
    resources:
        machine=MACHINE,
    params:
        task=bench.task,
        message=bench.message,
    message:
        "{params.message}"
    shell:
        "exec {params.task} block {wildcards.key:q} 2> >(tee {log:q} >&2)"
