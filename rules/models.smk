# A built-in model, or the weightless graph of one.
rule build_model:
    input:
        bench.needs,
    output:
        description=".onnxbench/models/built/{key,[^/]+}/model.json",
    log:
        ".onnxbench/logs/build_model-{key}.log",
    priority: 1_000_000
    resources:
        machine=1,
        mem_mb=bench.mem_mb,
        runtime=bench.runtime,
    params:
        task=bench.task,
    shell:
        "exec {params.task} step {wildcards.key:q} 2> >(tee {log:q} >&2)"


# Fill a weightless model.
use rule build_model as materialize with:
    output:
        description=".onnxbench/models/materialized/{key,[^/]+}/model.json",
    log:
        ".onnxbench/logs/materialize-{key}.log",


# Hash a user's weights, and copy the model if its data is behind links.
use rule build_model as take_in_model with:
    output:
        description=".onnxbench/models/own/{key,[^/]+}/model.json",
    log:
        ".onnxbench/logs/take_in_model-{key}.log",


# Seeded inputs, and the outputs that every rival is held against.
use rule build_model as reference with:
    output:
        description=".onnxbench/references/{key,[^/]+}/reference.json",
    log:
        ".onnxbench/logs/reference-{key}.log",


# Run a model to learn what to measure, such as the operators that hold most of its time.
checkpoint inspect_model:
    input:
        bench.needs,
    output:
        description=".onnxbench/models/inspected/{key,[^/]+}/found.json",
    log:
        ".onnxbench/logs/inspect_model-{key}.log",
    priority: 1_000_000
    localrule: True
    resources:
        machine=MACHINE,
    params:
        task=bench.task,
    shell:
        "exec {params.task} step {wildcards.key:q} 2> >(tee {log:q} >&2)"


bench.waits_for(checkpoints.environment, checkpoints.inspect_model)
