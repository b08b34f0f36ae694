-- What was derived by the old word lists goes. Keys are rebuilt from each item's text when next needed.
DELETE FROM ledger_keys;
DROP INDEX ledger_by_topic;
ALTER TABLE ledger DROP COLUMN topic;
ALTER TABLE ledger DROP COLUMN trace;
ALTER TABLE ledger DROP COLUMN links;
-- JSON. Older items have none, and only the stems of their headings in `scope`.
ALTER TABLE ledger ADD COLUMN headings TEXT;
ALTER TABLE ledger ADD COLUMN keys_version BIGINT NOT NULL DEFAULT 0;
CREATE INDEX ledger_by_keys_version ON ledger (job_id, keys_version);

-- What a job's sources showed to its last few runs, to tell a state that returns from a repeat.
CREATE TABLE ledger_sightings (
    id {serial},
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    seen_at BIGINT NOT NULL,
    after_report BIGINT NOT NULL,  -- the number of the last report before it
    shown TEXT NOT NULL,  -- JSON
    was_silent BIGINT NOT NULL
);
CREATE INDEX ledger_sightings_by_job ON ledger_sightings (job_id, id);
