ALTER TABLE jobs ADD COLUMN changed_at BIGINT;

CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    target TEXT,
    signature TEXT NOT NULL,
    first_seen_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    count BIGINT NOT NULL,
    error TEXT NOT NULL,
    last_seen_at BIGINT NOT NULL,
    alerted_at BIGINT,
    resolved_at BIGINT
);
CREATE INDEX incidents_by_job ON incidents (job_id, state);
