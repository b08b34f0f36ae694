-- What a job fetched before its run had read outside text. Its later runs may fetch that again.
CREATE TABLE fetched_addresses (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    address TEXT NOT NULL,
    position {serial}
);
CREATE INDEX fetched_addresses_by_job ON fetched_addresses (job_id, position);

-- 1 if the report's links were not checked, because a provider hid the results of its search.
ALTER TABLE runs ADD COLUMN has_unchecked_links BIGINT;

-- A hash of the last prompt that an agent wrote. While the job has that prompt, it is not the owner's word.
ALTER TABLE jobs ADD COLUMN agents_prompt TEXT;
