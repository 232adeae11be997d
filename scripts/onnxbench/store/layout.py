"""Where a run keeps things, relative to its working folder, so that the folder can be moved."""

RESULTS = "results"
RAW = f"{RESULTS}/raw"
DAMAGED = f"{RESULTS}/damaged"
MODELS = f"{RESULTS}/models"
REFERENCES = f"{RESULTS}/references"
ENVS = f"{RESULTS}/envs"
FIGURES = f"{RESULTS}/figures"
MANIFEST = f"{RESULTS}/manifest.json"
SUMMARY = f"{RESULTS}/summary.json"

# Bookkeeping. All of it can be deleted between runs.
STATE = f"{RESULTS}/.state"
SPECS = f"{STATE}/specs"
SCRATCH = f"{STATE}/scratch"
BLOCKS = f"{STATE}/blocks"
LOCK = f"{STATE}/lock"
JOB_SPANS = f"{STATE}/job-spans"


RECORD_PATTERN = "a[0-9]*-r[0-9]*-t[0-9]*.json"


def spec_path(key: str) -> str:
    """The file in which the plan tells the job with this key what to do."""
    return f"{SPECS}/{key}.json"


def block_path(key: str) -> str:
    """The receipt of a job that takes several samples."""
    return f"{BLOCKS}/{key}.json"


def reference_path(key: str) -> str:
    return f"{REFERENCES}/{key}/reference.json"


def record_path(folder: str, stage: str, attempt: int, round_: int, retry: int) -> str:
    """The record of one sample of the case that owns `folder`."""
    name = f"a{attempt}-r{round_}-t{retry}"
    return f"{folder}/{name}-{stage}.json" if stage else f"{folder}/{name}.json"
