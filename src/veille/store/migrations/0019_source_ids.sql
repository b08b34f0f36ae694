-- A source has an id, and its retriever one state. `upgrades/source_ids.py` goes on from here.
ALTER TABLE sources RENAME COLUMN visit TO state;
ALTER TABLE sources RENAME COLUMN standing TO value_state;
UPDATE sources SET state = COALESCE(etag, '') || '
' || COALESCE(last_modified, '') || '
' || state;
ALTER TABLE sources DROP COLUMN etag;
ALTER TABLE sources DROP COLUMN last_modified;
ALTER TABLE findings RENAME COLUMN source_key TO source_id;
UPDATE findings SET source_id = SUBSTR(source_id, 1, 12) WHERE source_id IS NOT NULL;
ALTER TABLE value_history ADD COLUMN source_key TEXT NOT NULL DEFAULT '';

-- The stage at which a run failed, which only the start of its error told.
ALTER TABLE runs ADD COLUMN stage TEXT;
ALTER TABLE incidents ADD COLUMN stage TEXT;
UPDATE runs SET stage = CASE
    WHEN error LIKE 'preflight: %' THEN 'preflight'
    WHEN error LIKE 'sense: %' THEN 'sense'
    WHEN error LIKE 'think: %' THEN 'think'
    WHEN error LIKE 'sift: %' THEN 'sift'
    WHEN error LIKE 'commit: %' THEN 'commit'
END WHERE error IS NOT NULL;
UPDATE incidents SET stage = CASE
    WHEN error LIKE 'preflight: %' THEN 'preflight'
    WHEN error LIKE 'sense: %' THEN 'sense'
    WHEN error LIKE 'think: %' THEN 'think'
    WHEN error LIKE 'sift: %' THEN 'sift'
    WHEN error LIKE 'commit: %' THEN 'commit'
END WHERE kind = 'run';
