# mypy: disable-error-code="import-not-found"
"""`hermes_jobs.py COUNT PROMPT`, in hermes-agent's environment: store daily jobs, and print an id."""

import sys

from cron.jobs import create_job, save_jobs

first = create_job(sys.argv[2], "every 1d", name="job-0", deliver="local")
# Each create_job rewrites the whole file, so the others are copies.
save_jobs([first, *(first | {"id": f"{n:012x}", "name": f"job-{n}"} for n in range(1, int(sys.argv[1])))])
print(first["id"])
