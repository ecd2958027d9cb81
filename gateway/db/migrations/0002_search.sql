-- One row for each passage of a memory. `id` is seq * 65536 + its place, so ids follow commit order.
CREATE TABLE memory_terms (
    id BIGINT PRIMARY KEY,
    seq BIGINT NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    start BIGINT NOT NULL,
    stop BIGINT NOT NULL,
    length BIGINT NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX memory_terms_by_memory ON memory_terms (seq, id, length);
