-- What became of each finding. Of those that an earlier release took, nobody knows.
ALTER TABLE findings ADD COLUMN fate TEXT NOT NULL DEFAULT 'waiting';
UPDATE findings SET fate = 'unknown' WHERE run_id IS NOT NULL;

-- JSON: how many findings a run read, told, dropped as repeats and passed over.
ALTER TABLE runs ADD COLUMN tally TEXT;
-- The part of its report that names what a provider refused to read.
ALTER TABLE runs ADD COLUMN refused TEXT;
-- The most findings in one of its batches, if the model's answer to more was cut off.
ALTER TABLE runs ADD COLUMN batch_size BIGINT;
