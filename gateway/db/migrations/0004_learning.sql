-- How often two memories came back from one search. `first_id` sorts before `second_id`.
CREATE TABLE read_pairs (
    first_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    second_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    reads BIGINT NOT NULL,
    last_read BIGINT NOT NULL,
    PRIMARY KEY (first_id, second_id)
);
CREATE INDEX read_pairs_by_second ON read_pairs (second_id);
CREATE INDEX read_pairs_by_reads ON read_pairs (reads);

-- Suggestions are worked out from the memories. A row says that one was shown or answered, and holds no text.
CREATE TABLE suggestions (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    subjects TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (user_id, id)
);
