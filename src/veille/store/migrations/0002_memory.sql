CREATE TABLE memory_entries (
    target TEXT NOT NULL,
    position BIGINT NOT NULL,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    job_id TEXT,
    run_id TEXT,
    PRIMARY KEY (target, position)
);

-- No foreign keys: the journal outlives the jobs and runs that it names.
CREATE TABLE memory_journal (
    id {serial},
    changed_at BIGINT NOT NULL,
    target TEXT NOT NULL,
    operation TEXT NOT NULL,
    text_before TEXT,
    text_after TEXT,
    author TEXT NOT NULL,
    job_id TEXT,
    run_id TEXT,
    undoes BIGINT
);

CREATE INDEX memory_journal_undoes ON memory_journal (undoes);

-- What each home's file held when it was last looked at, as JSON.
CREATE TABLE memory_bases (
    home TEXT NOT NULL,
    target TEXT NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (home, target)
);
