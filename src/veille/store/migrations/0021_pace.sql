-- Feeds set their own pace. `upgrades/feed_covers.py` measures those that have a snapshot.
ALTER TABLE sources ADD COLUMN added_at BIGINT;
ALTER TABLE sources ADD COLUMN claimed_at BIGINT;
-- In seconds.
ALTER TABLE sources ADD COLUMN cover BIGINT;
ALTER TABLE sources ADD COLUMN moved_at BIGINT;

-- The last sign of life from the owner of a run that takes long.
ALTER TABLE runs ADD COLUMN alive_at BIGINT;

-- When its owner began to send it.
ALTER TABLE outbox ADD COLUMN taken_at BIGINT;
