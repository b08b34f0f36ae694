ALTER TABLE outbox ADD COLUMN failing_since BIGINT;
ALTER TABLE outbox ADD COLUMN parts_sent BIGINT NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN layout TEXT;
CREATE INDEX outbox_unsent ON outbox (position) WHERE state <> 'sent';
