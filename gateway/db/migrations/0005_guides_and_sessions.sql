-- The outcomes recorded while this version of a guide was the current one.
CREATE TABLE guide_outcomes (
    memory_id TEXT PRIMARY KEY REFERENCES memories(id) ON DELETE CASCADE,
    successes BIGINT NOT NULL,
    partials BIGINT NOT NULL,
    failures BIGINT NOT NULL
);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users(id) ON DELETE CASCADE,
    client_id TEXT NOT NULL REFERENCES clients(id) ON DELETE CASCADE,
    -- The name of the client that an imported session had in the store that it came from.
    origin TEXT,
    scope TEXT NOT NULL,
    -- NULL for an implicit session.
    task TEXT,
    -- 1 if a client under review wrote in it: no other client sees it then.
    unreviewed BIGINT NOT NULL DEFAULT 0,
    started BIGINT NOT NULL,
    active BIGINT NOT NULL,
    ended BIGINT,
    outcome TEXT
);
CREATE INDEX sessions_by_user ON sessions (user_id, started);
CREATE INDEX sessions_by_client ON sessions (client_id, active);

CREATE TABLE session_attempts (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE,
    approach TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT,
    created BIGINT NOT NULL
);
CREATE INDEX session_attempts_by_session ON session_attempts (session_id);

-- What a session read, kept until its lessons have been linked to it.
CREATE TABLE session_uses (
    session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE,
    memory_id TEXT NOT NULL REFERENCES memories(id) ON DELETE CASCADE,
    uses BIGINT NOT NULL,
    PRIMARY KEY (session_id, memory_id)
);
CREATE INDEX session_uses_by_memory ON session_uses (memory_id);
