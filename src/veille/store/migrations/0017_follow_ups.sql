-- One question about a run, and its answer.
CREATE TABLE follow_ups (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    place TEXT NOT NULL,  -- 'page', or a Telegram target
    asked_at BIGINT NOT NULL,
    message TEXT NOT NULL,
    reply TEXT,
    error TEXT,
    notes TEXT NOT NULL  -- JSON
);
CREATE INDEX follow_ups_by_run ON follow_ups (run_id, place, position);

CREATE TABLE proposals (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    follow_up_id TEXT NOT NULL REFERENCES follow_ups (id) ON DELETE CASCADE,
    action TEXT NOT NULL,
    job_id TEXT NOT NULL,
    job_name TEXT NOT NULL,
    question TEXT NOT NULL,
    details TEXT NOT NULL,  -- JSON
    warnings TEXT NOT NULL,  -- JSON
    proposed_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    outcome TEXT,
    request TEXT NOT NULL,  -- JSON
    fingerprint TEXT NOT NULL
);
CREATE INDEX proposals_by_follow_up ON proposals (follow_up_id);

ALTER TABLE outbox ADD COLUMN reply_to BIGINT;

-- Each part of each message about a run that Telegram took. It outlives the message's row in the outbox.
CREATE TABLE telegram_sent (
    bot_id BIGINT NOT NULL,
    chat_id BIGINT NOT NULL,
    message_id BIGINT NOT NULL,
    outbox_id TEXT NOT NULL,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    PRIMARY KEY (bot_id, chat_id, message_id)
);
CREATE INDEX telegram_sent_by_run ON telegram_sent (run_id);

CREATE TABLE telegram_replies (
    position {serial},
    bot_id BIGINT NOT NULL,
    chat_id BIGINT NOT NULL,
    message_id BIGINT NOT NULL,
    topic_id BIGINT,
    user_id BIGINT NOT NULL,
    text TEXT NOT NULL,
    replied_to BIGINT,
    is_for_bot BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    settled_at BIGINT,
    UNIQUE (bot_id, chat_id, message_id)
);

-- At most one row.
CREATE TABLE telegram_poller (
    owner TEXT PRIMARY KEY
);
