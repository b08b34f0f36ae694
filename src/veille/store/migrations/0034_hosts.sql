-- A host's pause, after it has refused a request.
ALTER TABLE hosts ADD COLUMN refusals BIGINT NOT NULL DEFAULT 0;
ALTER TABLE hosts ADD COLUMN refused_at BIGINT;
ALTER TABLE hosts ADD COLUMN served_at BIGINT;

-- A source that waits for its turn at its host, and when it is to ask again.
ALTER TABLE sources ADD COLUMN waiting_since BIGINT;
ALTER TABLE sources ADD COLUMN waiting_until BIGINT;
CREATE INDEX sources_waiting ON sources (waiting_until) WHERE waiting_until IS NOT NULL;

-- What each target was told of a host or a model that is down.
CREATE TABLE outages (
    name TEXT NOT NULL,
    target TEXT NOT NULL,
    incident_id TEXT NOT NULL,
    told_at BIGINT NOT NULL,
    is_down BIGINT NOT NULL,
    is_shared BIGINT NOT NULL,
    end_told_at BIGINT,
    PRIMARY KEY (name, target)
);
ALTER TABLE incidents ADD COLUMN outage TEXT;
ALTER TABLE incidents ADD COLUMN is_covered BIGINT NOT NULL DEFAULT 0;
