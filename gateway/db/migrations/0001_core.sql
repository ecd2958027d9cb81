-- Times are microseconds since 1970 in UTC. Booleans are 0 and 1. Lists and maps are JSON.

CREATE TABLE meta (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    created BIGINT NOT NULL,
    password_hash TEXT
);

CREATE TABLE clients (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    read_only BIGINT NOT NULL,
    scopes TEXT NOT NULL,
    tool_sets TEXT NOT NULL,
    review BIGINT NOT NULL,
    brief TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT,
    revoked BIGINT,
    last_used BIGINT,
    UNIQUE (user_id, name)
);

-- `sealed` is the copy that `client url` can show again; its key is not in the store.
-- `resource` is the audience of an OAuth access token.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    client_id TEXT NOT NULL REFERENCES clients (id) ON DELETE CASCADE,
    created BIGINT NOT NULL,
    expires BIGINT,
    resource TEXT,
    sealed {blob}
);
CREATE INDEX tokens_by_client ON tokens (client_id);

-- Long columns come last, so that a filter does not read past them.
-- `origin` is the source that an imported memory had where it came from.
CREATE TABLE memories (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    type TEXT NOT NULL,
    status TEXT NOT NULL,
    approved BIGINT NOT NULL,
    closed BIGINT NOT NULL,
    source_id TEXT NOT NULL REFERENCES clients (id) DEFERRABLE INITIALLY DEFERRED,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    occurred_at BIGINT NOT NULL,
    pinned BIGINT NOT NULL,
    confidence DOUBLE PRECISION NOT NULL,
    uses BIGINT NOT NULL,
    last_used BIGINT,
    fingerprint TEXT NOT NULL,
    origin TEXT,
    title TEXT,
    tags TEXT NOT NULL,
    metadata TEXT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX memories_by_age ON memories (user_id, status, created);
CREATE INDEX memories_by_scope ON memories (user_id, status, scope);
CREATE INDEX memories_by_type ON memories (user_id, status, type);
CREATE INDEX memories_by_occurrence ON memories (user_id, status, occurred_at);
CREATE INDEX memories_by_fingerprint ON memories (fingerprint);
CREATE INDEX memories_by_source ON memories (source_id);
CREATE INDEX memories_pinned ON memories (user_id, status, pinned) WHERE pinned = 1;

-- These two serve filters only: a tag is case-folded, and an entry is a digest of one key and value.
CREATE TABLE memory_tags (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    tag TEXT NOT NULL,
    PRIMARY KEY (memory_id, tag)
);
CREATE INDEX memory_tags_by_tag ON memory_tags (tag, memory_id);

CREATE TABLE memory_metadata (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    entry TEXT NOT NULL,
    PRIMARY KEY (memory_id, entry)
);
CREATE INDEX memory_metadata_by_entry ON memory_metadata (entry, memory_id);

-- The primary key is what gives a memory at most one successor.
CREATE TABLE supersessions (
    old_id TEXT PRIMARY KEY REFERENCES memories (id) ON DELETE CASCADE,
    new_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    at BIGINT NOT NULL
);
CREATE INDEX supersessions_by_successor ON supersessions (new_id);

-- What a pending memory will supersede once a person approves it.
CREATE TABLE proposals (
    new_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    old_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    PRIMARY KEY (new_id, old_id)
);
CREATE INDEX proposals_by_target ON proposals (old_id);

CREATE TABLE links (
    source_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    target_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    automatic BIGINT NOT NULL,
    PRIMARY KEY (source_id, target_id, type)
);
CREATE INDEX links_by_target ON links (target_id);

-- Rows outlive what they are about, so that every cursor sees a deletion too.
CREATE TABLE changes (
    seq {serial},
    at BIGINT NOT NULL,
    user_id TEXT NOT NULL,
    client_id TEXT NOT NULL,
    action TEXT NOT NULL,
    subject_id TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX changes_by_user ON changes (user_id, seq);
CREATE INDEX changes_by_client ON changes (client_id, seq);
CREATE INDEX changes_by_subject ON changes (subject_id, seq);

CREATE TABLE redactions (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (user_id, kind)
);
