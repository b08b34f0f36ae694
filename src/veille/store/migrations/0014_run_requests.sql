-- JSON: the run that the job was asked for outside its schedule. `next_run_at` covers it too.
ALTER TABLE jobs ADD COLUMN request TEXT;

ALTER TABLE runs ADD COLUMN triggered_by TEXT;
ALTER TABLE runs ADD COLUMN retries BIGINT NOT NULL DEFAULT 0;
