-- JSON: the source's values at its last check, and whether its conditions held.
ALTER TABLE sources ADD COLUMN standing TEXT NOT NULL DEFAULT '';

CREATE TABLE value_history (
    position {serial},
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    at BIGINT NOT NULL,
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL  -- JSON: a number, a text or null
);
CREATE INDEX value_history_by_job ON value_history (job_id, position);
