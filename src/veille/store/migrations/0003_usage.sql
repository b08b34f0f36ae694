ALTER TABLE runs ADD COLUMN suppressed TEXT;
ALTER TABLE jobs ADD COLUMN failures BIGINT NOT NULL DEFAULT 0;

-- No foreign key: what a removed job spent was still spent.
CREATE TABLE usage (
    day TEXT NOT NULL,  -- YYYY-MM-DD, in the job's zone
    job_id TEXT NOT NULL,
    model_calls BIGINT NOT NULL,
    unpriced_calls BIGINT NOT NULL,
    saved_calls BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, job_id)
);
