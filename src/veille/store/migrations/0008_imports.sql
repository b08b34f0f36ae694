-- A digest of each thing that an import has brought, so that what was removed since does not come back.
CREATE TABLE imported (
    digest TEXT PRIMARY KEY
);
