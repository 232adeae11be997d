# Read by the Snakemake workflow catalogue.
usage:
  mandatory-flags:
    desc: Install the package first, with `pip install .` in a clone. The rules run its code.
    flags: --scheduler greedy --rerun-incomplete --rerun-triggers mtime
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
