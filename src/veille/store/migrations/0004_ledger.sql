-- No foreign key to runs: the ledger outlives them.
CREATE TABLE ledger (
    id {serial},
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    run_id TEXT,
    text TEXT NOT NULL,
    scope TEXT NOT NULL,
    links TEXT NOT NULL,
    trace TEXT NOT NULL,  -- JSON
    topic BIGINT NOT NULL,  -- a hash of the trace's topic
    first_reported_at BIGINT NOT NULL,
    last_reported_at BIGINT NOT NULL,
    sent BIGINT NOT NULL,  -- the number of the last report that sent it
    seen BIGINT NOT NULL,  -- and of the last that held it
    times BIGINT NOT NULL
);
CREATE INDEX ledger_by_report ON ledger (job_id, sent, id);
CREATE INDEX ledger_by_topic ON ledger (job_id, topic, sent);
CREATE INDEX ledger_by_time ON ledger (job_id, first_reported_at, id);

CREATE TABLE ledger_keys (
    entry_id BIGINT NOT NULL REFERENCES ledger (id) ON DELETE CASCADE,
    key BIGINT NOT NULL,  -- a hash of the job and of one way to find the entry
    PRIMARY KEY (entry_id, key)
);
CREATE INDEX ledger_keys_by_key ON ledger_keys (key, entry_id);
