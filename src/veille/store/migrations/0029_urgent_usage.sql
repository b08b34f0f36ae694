-- The part of a day's calls and cost that went to asking what is urgent.
ALTER TABLE usage ADD COLUMN urgent_calls BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN urgent_cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0;
