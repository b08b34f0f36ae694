-- Of a finding that waits: null until it was asked about, and then 1 if it is urgent and 0 if it is not.
ALTER TABLE findings ADD COLUMN is_urgent BIGINT;
ALTER TABLE jobs ADD COLUMN urgent_asked_at BIGINT;
ALTER TABLE runs ADD COLUMN urgent BIGINT NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN urgent BIGINT NOT NULL DEFAULT 0;

-- The part of a day's calls and cost that went to asking what is urgent.
ALTER TABLE usage ADD COLUMN urgent_calls BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN urgent_cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0;
