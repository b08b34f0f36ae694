-- The --after of the job's spec, so that a report finds the jobs that it starts.
ALTER TABLE jobs ADD COLUMN after_id TEXT;
CREATE INDEX jobs_after ON jobs (after_id) WHERE after_id IS NOT NULL;

CREATE TABLE hooks (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    secret TEXT NOT NULL,  -- as it is, since a signature cannot be checked against a hash
    minute_began_at BIGINT,  -- of the minute in which its events are being counted
    minute_events BIGINT NOT NULL DEFAULT 0
);

-- What a redelivery is known by: a digest of its delivery id, or of its body.
CREATE TABLE hook_receipts (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    expires_at BIGINT,  -- null for a body whose signature is good for as long as the secret
    PRIMARY KEY (job_id, key)
);
CREATE INDEX hook_receipts_by_expiry ON hook_receipts (job_id, expires_at);
