# Benchmarks of ONNX loaders and runtimes. Start it with `snakemake --cores 8`.

import os
import sys

from snakemake.utils import min_version

min_version("9.27")

# In a clone, the code beside this file is the one that runs, whatever is installed.
sources = os.path.join(workflow.current_basedir.get_path_or_uri(secret_free=True), "scripts")
if os.path.isdir(sources):
    sys.path.insert(0, os.path.abspath(sources))

from onnxbench.engine.run import MACHINE, Start
from onnxbench.store import layout

bench = Start(workflow, config)


report: "rules/captions/workflow.rst"


include: "rules/envs.smk"
include: "rules/models.smk"
include: "rules/measure.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        rules.manifest.output,
        rules.summary.output,
        rules.workbook.output,
        rules.page.output,
        bench.figures,
        bench.tables,
        bench.gate_receipt,
    localrule: True


onstart:
    bench.start()


onsuccess:
    bench.finish()
