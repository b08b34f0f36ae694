-- The number that an item last had in a numbered list, or its row in a table.
ALTER TABLE ledger ADD COLUMN place BIGINT;

-- What the budgets count where a server gave no count, or a hosted model has no known price.
ALTER TABLE usage ADD COLUMN estimated_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN estimated_cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0;
