-- Every `hash` here is the SHA-256 of a random token, so a copy of the store signs nobody in.

-- A browser's session (kind 'session'), or a one-time link that starts one (kind 'link').
CREATE TABLE signins (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users(id) ON DELETE CASCADE,
    expires BIGINT NOT NULL
);

CREATE TABLE throttles (
    bucket TEXT PRIMARY KEY,
    attempts BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

-- What OAuth calls a client. Here a client is a credential, and one application may be given many.
CREATE TABLE oauth_applications (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    secret_hash TEXT,
    updated BIGINT NOT NULL,
    -- NULL once a person has let it in.
    expires BIGINT
);

CREATE TABLE oauth_grants (
    client_id TEXT PRIMARY KEY REFERENCES clients(id) ON DELETE CASCADE,
    application_id TEXT NOT NULL REFERENCES oauth_applications(id) ON DELETE CASCADE
);

-- Authorization codes and refresh tokens. A spent one is kept until it expires, since seeing it again is
-- the sign that it was stolen. Only a code has a redirect and a challenge.
CREATE TABLE oauth_tickets (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    client_id TEXT NOT NULL REFERENCES clients(id) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    redirect_uri TEXT,
    challenge TEXT,
    expires BIGINT NOT NULL,
    spent BIGINT
);
CREATE INDEX oauth_tickets_by_client ON oauth_tickets (client_id, spent);
