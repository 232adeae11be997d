rule manifest:
    input:
        bench.samples,
    output:
        "results/manifest.json",
    log:
        ".onnxbench/logs/manifest.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} manifest manifest 2> >(tee {log:q} >&2)"


rule summary:
    input:
        manifest=rules.manifest.output,
    output:
        json="results/summary.json",
        csv=report("results/summary.csv", caption="captions/csv.rst", category="Summary"),
        markdown="results/summary.md",
        config="results/config.yaml",
    log:
        ".onnxbench/logs/summary.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} summary 2> >(tee {log:q} >&2)"


# One process makes what the next four rules publish, so the imports and the loading happen once.
rule render:
    input:
        manifest=rules.manifest.output,
    output:
        done=f"{layout.STATE}/render-done",
    log:
        ".onnxbench/logs/render.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
        cores=bench.cores,
    shell:
        "exec {params.task} render {params.cores} 2> >(tee {log:q} >&2)"


rule workbook:
    input:
        summary=rules.summary.output.json,
        rendered=ancient(rules.render.output.done),
    output:
        report("results/summary.xlsx", caption="captions/workbook.rst", category="Summary"),
    log:
        ".onnxbench/logs/workbook.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} workbook 2> >(tee {log:q} >&2)"


rule table:
    input:
        bench.table_needs,
        rendered=ancient(rules.render.output.done),
    output:
        report(
            "results/{name,(?!summary\\.)[a-z][a-z0-9_]*}.csv",
            caption="captions/table.rst",
            category="Summary",
        ),
    log:
        ".onnxbench/logs/table-{name}.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} table {wildcards.name} 2> >(tee {log:q} >&2)"


rule figure:
    input:
        bench.figure_needs,
        rendered=ancient(rules.render.output.done),
    output:
        report(
            "results/figures/{benchmark,[a-z][a-z0-9_]*}{page,(-[a-z0-9_-]+)?}.png",
            caption="captions/figure.rst",
            category="{benchmark}",
        ),
    log:
        ".onnxbench/logs/figure-{benchmark}{page}.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
        caption=bench.caption,
    shell:
        "exec {params.task} figure {wildcards.benchmark}{wildcards.page} 2> >(tee {log:q} >&2)"


rule page:
    input:
        summary=rules.summary.output.json,
        figures=bench.figures,
        rendered=ancient(rules.render.output.done),
    output:
        report("results/report.html", caption="captions/page.rst", category="Summary"),
    log:
        ".onnxbench/logs/page.log",
    localrule: True
    resources:
        machine=1,
    params:
        task=bench.task,
    shell:
        "exec {params.task} page 2> >(tee {log:q} >&2)"


# Only in a workflow that imports this one: it fails unless the gate passed, after all reports.
rule gate:
    input:
        rules.page.output,
        rules.workbook.output,
        bench.tables,
    output:
        receipt=f"{layout.STATE}/gate-passed.json",
    log:
        f"{layout.STATE}/gate.log",
    localrule: True
    params:
        task=bench.task,
    shell:
        "exec {params.task} gate {output.receipt:q} 2> >(tee {log:q} >&2)"
