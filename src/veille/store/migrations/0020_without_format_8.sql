-- `upgrades/format_8.py` has taken over all that these held.
ALTER TABLE sources DROP COLUMN carries_edits;
ALTER TABLE ledger DROP COLUMN scope;
