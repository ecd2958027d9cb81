-- A row of signins may now also be an invitation. `verified` is when a session's user last proved who they
-- are; sessions from before this migration have none, and so sign in again before changing an account.
ALTER TABLE signins ADD COLUMN created BIGINT;
ALTER TABLE signins ADD COLUMN verified BIGINT;
ALTER TABLE signins ADD COLUMN browser TEXT;
ALTER TABLE signins ADD COLUMN network TEXT;

-- `host` is WebAuthn's relying party ID: the only host name at which the passkey works.
CREATE TABLE passkeys (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    host TEXT NOT NULL,
    credential_id {blob} NOT NULL UNIQUE,
    public_key {blob} NOT NULL,
    sign_count BIGINT NOT NULL,
    created BIGINT NOT NULL,
    last_used BIGINT
);

-- An account at an OpenID provider. `name` is only shown: it never decides who signs in.
CREATE TABLE identities (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    issuer TEXT NOT NULL,
    subject_hash TEXT NOT NULL,
    created BIGINT NOT NULL,
    last_used BIGINT,
    UNIQUE (issuer, subject_hash)
);

-- A WebAuthn challenge or an OpenID Connect state, hashed together with the cookie of the browser that asked.
-- `signin_hash` is the session or invitation that is adding a sign-in method.
CREATE TABLE signin_challenges (
    hash TEXT PRIMARY KEY,
    purpose TEXT NOT NULL,
    signin_hash TEXT,
    expires BIGINT NOT NULL
);
