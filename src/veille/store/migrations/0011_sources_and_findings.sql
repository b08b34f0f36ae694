-- Where each source stands. What it is, and how it is read, is in its job's spec.
CREATE TABLE sources (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,  -- a digest of its address or script
    version BIGINT NOT NULL DEFAULT 0,  -- counts its snapshots
    digest TEXT NOT NULL DEFAULT '',
    etag TEXT,
    last_modified TEXT,
    visit TEXT NOT NULL DEFAULT '',  -- holds its cookies, so it is a secret
    checked_at BIGINT,
    error TEXT,
    failures BIGINT NOT NULL DEFAULT 0,
    not_before BIGINT,  -- its server's own Retry-After
    carries_edits BIGINT NOT NULL DEFAULT 0,  -- its content may hold untold edits, as format 8 kept them
    blind_spot TEXT,  -- JSON: why it cannot show a change, until a run has said so
    PRIMARY KEY (job_id, key)
);

-- Apart from `sources`, so that a check that finds nothing does not rewrite a whole page.
CREATE TABLE source_contents (
    job_id TEXT NOT NULL,
    key TEXT NOT NULL,
    first_look TEXT,  -- JSON: its top when it was first seen, until a run has shown that
    whole TEXT,  -- JSON: all of its lines, if they are few
    content {bytes} NOT NULL,
    PRIMARY KEY (job_id, key),
    FOREIGN KEY (job_id, key) REFERENCES sources (job_id, key) ON DELETE CASCADE
);

INSERT INTO sources (job_id, key, version, digest, etag, last_modified, checked_at, carries_edits)
SELECT job_id, source, 1, digest, etag, last_modified, last_run_at, CASE WHEN digest = '' THEN 1 ELSE 0 END
FROM snapshots JOIN jobs ON jobs.id = snapshots.job_id;
INSERT INTO source_contents (job_id, key, content)
SELECT job_id, source, content FROM snapshot_contents JOIN snapshots USING (job_id);
DROP TABLE snapshot_contents;
DROP TABLE snapshots;

CREATE TABLE findings (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    source_key TEXT,  -- null for what no source of the job found
    twin TEXT,  -- a digest of a new entry's link and title
    run_id TEXT,  -- the run that took it, which may have been pruned since. Null while it waits
    taken_at BIGINT,
    source TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    link TEXT NOT NULL,
    text TEXT NOT NULL,
    published_at BIGINT,
    seen_at BIGINT NOT NULL,
    details TEXT NOT NULL  -- JSON: its other fields that are not at their default
);
CREATE INDEX findings_waiting ON findings (job_id, position) WHERE run_id IS NULL;
CREATE INDEX findings_by_job ON findings (job_id, taken_at);
CREATE INDEX findings_by_twin ON findings (job_id, twin) WHERE twin IS NOT NULL;

-- When a job's sources are next checked outside a run: for its first snapshots, or for --check-every.
CREATE TABLE checks (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    due_at BIGINT NOT NULL,
    period BIGINT NOT NULL  -- in microseconds; 0 if it is only for first snapshots
);
CREATE INDEX checks_due ON checks (due_at);

-- --context-from: each report of the job `followed_id` becomes a finding of the job `job_id`.
CREATE TABLE followers (
    followed_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    PRIMARY KEY (followed_id, job_id)
);
CREATE INDEX followers_by_job ON followers (job_id);
