-- One row for each report and each finding. Those that are already stored are added after the upgrade.
CREATE TABLE archive (
    id BIGINT PRIMARY KEY,  -- the second of `at`, times a million, plus a count within that second
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    job_id TEXT NOT NULL,
    run_id TEXT REFERENCES runs (id) ON DELETE CASCADE,
    finding_id BIGINT REFERENCES findings (position) ON DELETE CASCADE,
    words TEXT NOT NULL  -- folded, with one space between them
);
CREATE UNIQUE INDEX archive_by_run ON archive (run_id) WHERE run_id IS NOT NULL;
CREATE UNIQUE INDEX archive_by_finding ON archive (finding_id) WHERE finding_id IS NOT NULL;

-- Only on SQLite.
CREATE VIRTUAL TABLE archive_index USING fts5 (
    words, job_id, kind,
    content = 'archive', content_rowid = 'id', columnsize = 0,
    tokenize = "ascii tokenchars '+#'", prefix = '4 5 6 7 8'
);
-- Only on SQLite.
CREATE TRIGGER archive_added AFTER INSERT ON archive BEGIN
    INSERT INTO archive_index (rowid, words, job_id, kind)
    VALUES (new.id, new.words, new.job_id, new.kind); END;
-- Only on SQLite.
CREATE TRIGGER archive_removed AFTER DELETE ON archive BEGIN
    INSERT INTO archive_index (archive_index, rowid, words, job_id, kind)
    VALUES ('delete', old.id, old.words, old.job_id, old.kind); END;

-- Only on PostgreSQL.
CREATE INDEX archive_index ON archive USING gin (array_to_tsvector(string_to_array(words, ' ')));
-- Only on PostgreSQL.
CREATE INDEX archive_by_job ON archive (job_id, id);

-- The reports that have not been read. Those from before this format count as read.
CREATE TABLE unread (
    position {serial},
    run_id TEXT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE,
    job_id TEXT NOT NULL,
    finished_at BIGINT NOT NULL
);
CREATE INDEX unread_by_time ON unread (finished_at, run_id);
CREATE INDEX unread_by_job ON unread (job_id, finished_at, run_id);

CREATE TABLE feedback (
    id {serial},
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX feedback_by_job ON feedback (job_id, id);

-- The repeats that a run left out, and that the reader then asked for.
CREATE TABLE sent_repeats (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,  -- its place in the run's `suppressed`, from 1
    PRIMARY KEY (run_id, number)
);
