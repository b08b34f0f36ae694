-- What became of each finding. Of those that an earlier release took, nobody knows.
ALTER TABLE findings ADD COLUMN fate TEXT NOT NULL DEFAULT 'waiting';
UPDATE findings SET fate = 'unknown' WHERE run_id IS NOT NULL;
-- Of one that was passed over: the run whose report counted it. After a silent run, that is a later one.
ALTER TABLE findings ADD COLUMN counted_by TEXT;
CREATE INDEX findings_passed_over ON findings (job_id, counted_by) WHERE fate = 'passed_over';

-- JSON: how many findings a run read, told, dropped as repeats and passed over.
ALTER TABLE runs ADD COLUMN tally TEXT;
ALTER TABLE outbox ADD COLUMN tally TEXT;
-- The part of its report that names what a provider refused to read.
ALTER TABLE runs ADD COLUMN refused TEXT;
-- The most findings in one of its batches, if the model's answer to more was cut off.
ALTER TABLE runs ADD COLUMN batch_size BIGINT;
