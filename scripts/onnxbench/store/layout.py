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
WAITING = f"{STATE}/waiting"
LOCK = f"{STATE}/lock"
JOB_SPANS = f"{STATE}/job-spans"


def spec_path(key: str) -> str:
    """The file in which the plan tells the job with this key what to do."""
    return f"{SPECS}/{key}.json"


def block_path(key: str) -> str:
    """The receipt of a job that takes several samples."""
    return f"{BLOCKS}/{key}.json"


def record_path(folder: str, attempt: int, round_: int, retry: int) -> str:
    """The record of one sample of the case that owns `folder`."""
    return f"{folder}/a{attempt}-r{round_}-t{retry}.json"


def waiting_path(record: str) -> str:
    """Where a record that was taken in another's job waits for its own."""
    return f"{WAITING}/{record.replace('/', '+')}"


def record_numbers(path: str) -> tuple[int, int, int]:
    """The attempt, round and retry in a record's path. Raises ValueError for other names."""
    attempt, round_, retry = path.rpartition("/")[2].removesuffix(".json").split("-")
    return int(attempt[1:]), int(round_[1:]), int(retry[1:])
