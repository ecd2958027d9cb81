-- The owner's id is one more word, so that the index narrows a search to one user by itself.
CREATE TABLE memory_words (
    id BIGINT PRIMARY KEY REFERENCES memory_terms (id) ON DELETE CASCADE,
    words tsvector NOT NULL
);
CREATE INDEX memory_words_by_word ON memory_words USING gin (words) WITH (fastupdate = off);
CREATE FUNCTION memory_terms_added() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memory_words
    SELECT new.id, array_to_tsvector(string_to_array(new.terms, ' ') || ('@' || user_id))
    FROM memories WHERE seq = new.seq;
    RETURN NULL;
END $$;
CREATE TRIGGER memory_terms_added AFTER INSERT ON memory_terms
    FOR EACH ROW EXECUTE FUNCTION memory_terms_added();

-- `id` is a passage's. Each model gets its own HNSW index when it is first used.
CREATE TABLE embeddings (
    model TEXT NOT NULL,
    id BIGINT NOT NULL,
    seq BIGINT NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    vector halfvec NOT NULL,
    PRIMARY KEY (model, id)
);
CREATE INDEX embeddings_by_memory ON embeddings (seq);
