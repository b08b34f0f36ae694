-- The process whose question of what is urgent is still open.
ALTER TABLE jobs ADD COLUMN urgent_asked_by TEXT;
