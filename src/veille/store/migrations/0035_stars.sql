-- The reports that the reader has starred. It has the shape of `unread`, so that both are listed alike.
CREATE TABLE stars (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    job_id TEXT NOT NULL,
    finished_at BIGINT NOT NULL
);
CREATE INDEX stars_by_time ON stars (finished_at, run_id);
CREATE INDEX stars_by_job ON stars (job_id, finished_at, run_id);

-- The reports that were last marked as read all at once, so that it can be undone.
CREATE TABLE read_at_once (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE
);

-- A question is stored before its answer, and both can be searched for.
ALTER TABLE follow_ups ADD COLUMN waiting BIGINT NOT NULL DEFAULT 0;
ALTER TABLE archive ADD COLUMN follow_up_id TEXT REFERENCES follow_ups (id) ON DELETE CASCADE;
CREATE UNIQUE INDEX archive_by_follow_up ON archive (follow_up_id) WHERE follow_up_id IS NOT NULL;

-- The run in which an incident last showed.
ALTER TABLE incidents ADD COLUMN run_id TEXT;
UPDATE incidents SET run_id = (
    SELECT MAX(id) FROM runs WHERE runs.job_id = incidents.job_id AND finished_at = incidents.last_seen_at
) WHERE kind = 'run' AND state <> 'resolved';
