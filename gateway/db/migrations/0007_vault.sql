-- The folders that have held a vault, each as a digest of its machine and path. A folder's own state
-- goes when it is emptied or its drive is unplugged, and then only this tells it from a new one.
CREATE TABLE vault_folders (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    filled BIGINT NOT NULL,
    PRIMARY KEY (user_id, digest)
);
