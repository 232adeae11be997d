"""What the Snakefile and the rules call: the plan, put in Snakemake's terms."""

VARIABLE = "ONNXBENCH_REQUEST"
"""Names the file in which `onnxbench run` hands its flags to the Snakefile."""
