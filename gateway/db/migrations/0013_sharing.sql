-- A scope that its owner has offered to another user. An ended share keeps its row, so that the owner can
-- still undo what the member did, and so that a restore can tell that it has ended.
CREATE TABLE shares (
    id TEXT PRIMARY KEY,
    owner_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    member_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    role TEXT NOT NULL,
    review BIGINT NOT NULL,
    state TEXT NOT NULL,
    -- The ids of the member's clients that see it. NULL stands for those that have all scopes.
    clients TEXT,
    -- The member's own scope that it is tied to.
    project TEXT,
    created BIGINT NOT NULL,
    changed BIGINT NOT NULL
);
CREATE INDEX shares_by_member ON shares (member_id, state);
CREATE INDEX shares_by_owner ON shares (owner_id);

-- A member's own pin, votes and reads of a shared memory. The owner's are in the memories table.
CREATE TABLE member_usage (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    pinned BIGINT NOT NULL DEFAULT 0,
    confidence DOUBLE PRECISION,
    uses BIGINT NOT NULL DEFAULT 0,
    last_used BIGINT,
    PRIMARY KEY (memory_id, user_id)
);
CREATE INDEX member_usage_by_user ON member_usage (user_id, pinned);

-- The name of the member who wrote this version. NULL if its owner did.
ALTER TABLE memories ADD COLUMN author TEXT;
