-- `revision` rises with every change to a repository's files, and each file keeps the one that last
-- touched it, so that a process reloads only what differs from its copy.
CREATE TABLE code_repositories (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    revision BIGINT NOT NULL,
    indexed BIGINT NOT NULL,
    UNIQUE (user_id, scope)
);

-- `outline` is a Module as JSON. `embedded_by` and `summarised_by` name the models whose work is
-- current, and are empty while it is owed.
CREATE TABLE code_files (
    id TEXT PRIMARY KEY,
    repository_id TEXT NOT NULL REFERENCES code_repositories (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    revision BIGINT NOT NULL,
    digest TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    definitions BIGINT NOT NULL,
    embedded_by TEXT NOT NULL,
    summarised_by TEXT NOT NULL,
    summary TEXT NOT NULL,
    outline TEXT NOT NULL,
    UNIQUE (repository_id, path)
);
CREATE INDEX code_files_by_embedder ON code_files (embedded_by);
CREATE INDEX code_files_by_summariser ON code_files (summarised_by);

-- `passage` is a digest of the model's name and the text, so an edit keeps the other definitions' vectors.
CREATE TABLE code_vectors (
    file_id TEXT NOT NULL REFERENCES code_files (id) ON DELETE CASCADE,
    passage TEXT NOT NULL,
    vector {blob} NOT NULL,
    PRIMARY KEY (file_id, passage)
);

CREATE TABLE code_changes (
    seq {serial},
    repository_id TEXT NOT NULL REFERENCES code_repositories (id) ON DELETE CASCADE,
    at BIGINT NOT NULL,
    action TEXT NOT NULL,
    path TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX code_changes_by_repository ON code_changes (repository_id, seq);

-- One row for each context that a client was given. It holds sizes, and no text.
CREATE TABLE deliveries (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    client_id TEXT NOT NULL,
    at BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    map_tokens BIGINT NOT NULL,
    source_tokens BIGINT NOT NULL,
    reprompted BIGINT NOT NULL
);
CREATE INDEX deliveries_by_user ON deliveries (user_id, at);
CREATE INDEX deliveries_by_client ON deliveries (client_id, at);

CREATE TABLE completions (
    seq {serial},
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    scope TEXT NOT NULL,
    at BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    language TEXT NOT NULL,
    prompt TEXT NOT NULL,
    completion TEXT NOT NULL,
    correction TEXT,
    UNIQUE (user_id, fingerprint)
);

-- `through` is the last completion that the run could see.
CREATE TABLE style_runs (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    started BIGINT NOT NULL,
    status TEXT NOT NULL,
    base_model TEXT NOT NULL,
    through BIGINT NOT NULL,
    trained_on BIGINT NOT NULL,
    held_out BIGINT NOT NULL,
    baseline_loss DOUBLE PRECISION,
    loss DOUBLE PRECISION,
    device TEXT
);

-- Adapters live in the store, so that promotion is one commit, and backups and other nodes have them.
CREATE TABLE style_adapter_files (
    run_id TEXT NOT NULL REFERENCES style_runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    data {blob} NOT NULL,
    PRIMARY KEY (run_id, name)
);
