-- One row: when the last tidying began, and when the last that got to its end had begun.
CREATE TABLE housekeeping (
    id BIGINT PRIMARY KEY,
    began_at BIGINT,
    complete_as_of BIGINT,
    ticked_at BIGINT  -- the last `tick` on a shared store
);
INSERT INTO housekeeping (id) VALUES (1);

-- Each job's reports have no transcript up to this time, so tidying never looks at them again.
CREATE TABLE transcript_horizons (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    started_at BIGINT NOT NULL
);

CREATE INDEX runs_unreported ON runs (job_id, started_at) WHERE status <> 'reported';
CREATE INDEX outbox_sent ON outbox (created_at) WHERE state = 'sent';
CREATE INDEX incidents_resolved ON incidents (resolved_at) WHERE state = 'resolved';
CREATE INDEX memory_journal_by_time ON memory_journal (changed_at);
