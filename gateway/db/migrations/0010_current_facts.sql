ALTER TABLE memories ADD COLUMN valid_until BIGINT;

-- A guess that a newer memory makes an older one untrue. It is derived from their vectors, and never exported.
CREATE TABLE replacements (
    old_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    new_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    likelihood DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (old_id, new_id)
);
CREATE INDEX replacements_by_new ON replacements (new_id);

-- The memories that have yet to be compared with the others by meaning.
CREATE TABLE uncompared (
    seq BIGINT PRIMARY KEY REFERENCES memories (seq) ON DELETE CASCADE
);
INSERT INTO uncompared SELECT seq FROM memories WHERE status IN ('active', 'pending');
