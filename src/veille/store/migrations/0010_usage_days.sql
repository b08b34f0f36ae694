-- The overall budget and the usage report go by the home's day, and a job's own budget by the job's.
-- Earlier rows know only the job's day, which stands for both.
ALTER TABLE usage RENAME TO usage_before;

-- No foreign key: what a removed job spent was still spent.
CREATE TABLE usage (
    day TEXT NOT NULL,  -- YYYY-MM-DD, in the home's zone
    job_id TEXT NOT NULL,
    job_day TEXT NOT NULL,  -- the same, in the job's zone
    model_calls BIGINT NOT NULL,
    unpriced_calls BIGINT NOT NULL,
    saved_calls BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    CONSTRAINT usage_key PRIMARY KEY (day, job_id, job_day)
);
INSERT INTO usage
SELECT day, job_id, day, model_calls, unpriced_calls, saved_calls, input_tokens, output_tokens, cost_usd
FROM usage_before;
DROP TABLE usage_before;
CREATE INDEX usage_by_job_day ON usage (job_id, job_day);
