-- The number that an item last had in a numbered list, or its row in a table.
ALTER TABLE ledger ADD COLUMN place BIGINT;
