-- Removed jobs and sources. What they own stays in its own tables, so later migrations reach it too.
CREATE TABLE trash (
    id TEXT PRIMARY KEY,  -- for a job, its own
    kind TEXT NOT NULL,
    name TEXT NOT NULL,  -- with its secrets masked
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    removed_at BIGINT NOT NULL,
    source_key TEXT,  -- where a source's snapshot is kept
    details TEXT NOT NULL  -- JSON: what is needed to put it back
);
CREATE INDEX trash_by_job ON trash (job_id);
