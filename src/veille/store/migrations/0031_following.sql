-- A hash of the address that was followed to this source, so that a job file need not look again.
ALTER TABLE sources ADD COLUMN followed TEXT;
-- Whether that gave a "feed" or the "page".
ALTER TABLE sources ADD COLUMN followed_to TEXT;

-- When each host may next be asked.
CREATE TABLE hosts (
    host TEXT PRIMARY KEY,
    not_before BIGINT NOT NULL
);
