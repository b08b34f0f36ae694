-- How many of the run's sources no earlier run had seen.
ALTER TABLE runs ADD COLUMN first_snapshots BIGINT NOT NULL DEFAULT 0;
