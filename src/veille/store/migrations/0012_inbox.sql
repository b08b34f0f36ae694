-- Reports are listed by when their runs ended, which is when they reached the reader.
UPDATE runs SET finished_at = started_at WHERE status = 'reported' AND finished_at IS NULL;
CREATE INDEX runs_inbox ON runs (finished_at, id) WHERE status = 'reported';
CREATE INDEX runs_inbox_by_job ON runs (job_id, finished_at, id) WHERE status = 'reported';

CREATE TABLE removed_jobs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL
);
