-- The source that following an address has led to, so that a job file need not look again.
CREATE TABLE followed (
    digest TEXT NOT NULL,  -- of the address
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    took TEXT NOT NULL,
    PRIMARY KEY (digest, job_id)
);
CREATE INDEX followed_by_job ON followed (job_id);

-- When each host may next be asked.
CREATE TABLE hosts (
    host TEXT PRIMARY KEY,
    not_before BIGINT NOT NULL
);
