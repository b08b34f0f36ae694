-- Times are microseconds since 1970, in UTC.

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    name_key TEXT NOT NULL,  -- the name, case-folded
    spec TEXT NOT NULL,  -- JSON: the settings that are not at their default
    state TEXT NOT NULL,
    paused_reason TEXT,
    created_at BIGINT NOT NULL,
    next_run_at BIGINT,
    last_run_at BIGINT,
    last_status TEXT,
    completed_runs BIGINT NOT NULL,
    anchor BIGINT NOT NULL,
    slot BIGINT,
    attempt BIGINT NOT NULL
);
CREATE INDEX jobs_by_name ON jobs (name_key);
CREATE INDEX jobs_due ON jobs (next_run_at) WHERE next_run_at IS NOT NULL;

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    status TEXT NOT NULL,
    scheduled_at BIGINT,
    attempt BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    report TEXT,
    error TEXT,
    warnings TEXT,  -- JSON
    model TEXT,
    model_calls BIGINT NOT NULL DEFAULT 0,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    cost_usd DOUBLE PRECISION DEFAULT 0,
    owner TEXT NOT NULL
);
-- The two rules of claiming: a slot runs once, and a job has one run at a time.
CREATE UNIQUE INDEX runs_one_per_slot ON runs (job_id, scheduled_at, attempt);
CREATE UNIQUE INDEX runs_one_at_a_time ON runs (job_id) WHERE status = 'running';
CREATE INDEX runs_by_job ON runs (job_id, started_at);
CREATE INDEX runs_by_time ON runs (started_at);
CREATE INDEX runs_reported ON runs (job_id, started_at) WHERE status = 'reported';

CREATE TABLE transcripts (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    body TEXT NOT NULL  -- JSON
);

CREATE TABLE snapshots (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    source TEXT NOT NULL,
    digest TEXT NOT NULL,
    etag TEXT,
    last_modified TEXT
);

-- Apart from `snapshots`, so that a new ETag does not rewrite a whole page.
CREATE TABLE snapshot_contents (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    content {bytes} NOT NULL
);

CREATE TABLE notes (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (job_id, key)
);

-- No foreign key: a message that waits is still sent after its job is removed.
CREATE TABLE outbox (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    job_id TEXT NOT NULL,
    job_name TEXT NOT NULL,
    run_id TEXT,
    target TEXT NOT NULL,
    text TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    next_attempt_at BIGINT,
    not_before BIGINT,  -- the target's own Retry-After
    error TEXT,
    owner TEXT  -- the process that is sending it now
);
CREATE INDEX outbox_waiting ON outbox (/* unbounded */ target, position) WHERE state = 'pending';
CREATE INDEX outbox_by_run ON outbox (run_id);
