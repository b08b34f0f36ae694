-- A proposal may now come from a run or an MCP client, and belong to no follow-up.
CREATE TABLE every_proposal (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    follow_up_id TEXT REFERENCES follow_ups (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    action TEXT NOT NULL,
    job_id TEXT NOT NULL,
    job_name TEXT NOT NULL,
    text TEXT NOT NULL,
    question TEXT NOT NULL,
    details TEXT NOT NULL,  -- JSON
    warnings TEXT NOT NULL,  -- JSON
    proposed_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    outcome TEXT,
    request TEXT NOT NULL,  -- JSON
    fingerprint TEXT NOT NULL,
    digest TEXT  -- the same for two that ask the same
);
INSERT INTO every_proposal (
    id, follow_up_id, kind, action, job_id, job_name, text, question, details, warnings, proposed_at, state,
    outcome, request, fingerprint
)
SELECT id, follow_up_id, 'job', action, job_id, job_name, question, question, details, warnings, proposed_at,
    state, outcome, request, fingerprint
FROM proposals ORDER BY position;
DROP TABLE proposals;
ALTER TABLE every_proposal RENAME TO proposals;
CREATE INDEX proposals_by_follow_up ON proposals (follow_up_id);
CREATE INDEX proposals_by_job ON proposals (job_id, state);
CREATE INDEX proposals_by_digest ON proposals (digest);

-- An agent added it without the owner's yes, so it must be a public host at every check.
ALTER TABLE sources ADD COLUMN is_agents BIGINT NOT NULL DEFAULT 0;
