-- Whether a text is from outside. Earlier releases did not record what a model had read, so all that one
-- wrote is taken to be. Nor did they record who wrote a note.
ALTER TABLE runs ADD COLUMN is_outside BIGINT NOT NULL DEFAULT 1;
ALTER TABLE notes ADD COLUMN origin TEXT NOT NULL DEFAULT 'outside';
ALTER TABLE memory_journal ADD COLUMN origin TEXT NOT NULL DEFAULT 'outside';
UPDATE memory_journal SET origin = 'owner' WHERE author <> 'agent';
ALTER TABLE memory_entries ADD COLUMN origin TEXT NOT NULL DEFAULT 'outside';
UPDATE memory_entries SET origin = 'owner' WHERE author <> 'agent';

-- NULL if both the journal's line and the run have been pruned.
ALTER TABLE memory_entries ADD COLUMN written_at BIGINT;
UPDATE memory_entries SET written_at = COALESCE(
    (SELECT MAX(changed_at) FROM memory_journal AS line
        WHERE line.target = memory_entries.target AND line.text_after = memory_entries.text),
    (SELECT started_at FROM runs WHERE runs.id = memory_entries.run_id)
);

-- An entry that may hold somebody else's facts, in its author's words.
ALTER TABLE memory_entries ADD COLUMN is_protected BIGINT NOT NULL DEFAULT 0;
UPDATE memory_entries SET is_protected = 1 WHERE job_id IN (
    SELECT later.job_id FROM memory_journal AS later
    JOIN memory_journal AS earlier ON earlier.text_after = later.text_before AND earlier.id < later.id
    WHERE later.author = 'agent' AND earlier.author <> 'agent'
);

-- For a memory that is full: how many characters must be free for the incident to end.
ALTER TABLE incidents ADD COLUMN room_needed BIGINT;
