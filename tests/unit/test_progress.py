import io
import logging
from collections import Counter

from onnxbench.engine.progress import JobProgress
from onnxbench.process.progress import Progress


def test_time_left_is_predicted_case_by_case():
    now, stream = [0.0], io.StringIO()
    display = Progress(stream, lambda: now[0])
    progress = JobProgress(lambda: Counter(slow=3, quick=3), display, lambda: now[0])
    for job, (case, seconds) in enumerate([("slow", 100), ("quick", 20)]):
        progress.filter(
            logging.makeLogRecord({"event": "job_info", "jobid": job, "wildcards": {"case": case}})
        )
        now[0] += seconds
        progress.filter(logging.makeLogRecord({"event": "job_finished", "job_id": job}))
        progress.filter(logging.makeLogRecord({"event": "progress", "done": job + 1, "total": 6}))
    assert stream.getvalue().splitlines()[-1] == "2 of 6 jobs done, about 4 min 00 s left"
    assert progress.filter(logging.makeLogRecord({"event": "job_error", "msg": "kept"}))
