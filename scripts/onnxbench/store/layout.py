"""Where a run keeps things, relative to its working folder, so that the folder can be moved."""

# What may be published.
RESULTS = "results"
RAW = f"{RESULTS}/raw"
FIGURES = f"{RESULTS}/figures"
MANIFEST = f"{RESULTS}/manifest.json"
SUMMARY = f"{RESULTS}/summary.json"
REPORTS = (
    *(f"{RESULTS}/summary.{suffix}" for suffix in ("json", "csv", "md", "xlsx")),
    *(f"{RESULTS}/report.html", f"{RESULTS}/config.yaml"),
)
"""The reports that every run writes."""
RECEIPTS = f"{RESULTS}/onnxbench-receipts.jsonl"
LOCK = f"{RESULTS}/.lock"
"""The lock, an empty file. It lies in results/, to which several working folders may link."""

# Working files. They may hold secrets, and copies of the user's weights and inputs.
WORK = ".onnxbench"
MODELS = f"{WORK}/models"
REFERENCES = f"{WORK}/references"
ENVS = f"{WORK}/envs"
BISECT = f"{WORK}/bisect"
DAMAGED = f"{WORK}/damaged"
REPLACED = f"{WORK}/replaced"
"""Copies of the outputs that were changed by somebody else, from before we wrote them again."""
EARLIER = f"{WORK}/earlier"
"""What was taken out of the results folder of an earlier release."""

# Bookkeeping. All of it can be deleted between runs.
STATE = f"{WORK}/state"
SPECS = f"{STATE}/specs"
SCRATCH = f"{STATE}/scratch"
BLOCKS = f"{STATE}/blocks"
LOCK_OWNER = f"{STATE}/lock-owner"
REFUSAL = f"{STATE}/refusal"
"""A file that exists if a job found that the user's input cannot be used."""
INTERRUPTION = f"{STATE}/interruption"
"""A file that exists if Ctrl-C ended a job."""
JOB_SPANS = f"{STATE}/job-spans"


RECORD_PATTERN = "a[0-9]*-r[0-9]*-t[0-9]*.json"


def spec_path(key: str) -> str:
    """Return the file in which the plan tells the job with this key what to do."""
    return f"{SPECS}/{key}.json"


def block_path(key: str) -> str:
    """Return the path of the receipt of a job that takes several samples."""
    return f"{BLOCKS}/{key}.json"


def reference_path(key: str) -> str:
    return f"{REFERENCES}/{key}/reference.json"


def record_path(folder: str, stage: str, attempt: int, round_: int, retry: int) -> str:
    """Return the path of the record of one sample of the case that owns `folder`."""
    name = f"a{attempt}-r{round_}-t{retry}"
    return f"{folder}/{name}-{stage}.json" if stage else f"{folder}/{name}.json"
