# A failure is written as a status, so the rows become `unavailable` and the run goes on.
checkpoint environment:
    input:
        bench.environment_spec,
    output:
        status=".onnxbench/envs/{key,[^/]+}/status.json",
    log:
        ".onnxbench/logs/environment-{key}.log",
    priority: 1_000_000
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} environment {wildcards.key:q} 2> >(tee {log:q} >&2)"
