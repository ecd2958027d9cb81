-- Terms arrive analysed, so the tokenizer only has to split at spaces.
CREATE VIRTUAL TABLE memory_words USING fts5 (
    terms, content = memory_terms, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0
);
CREATE TRIGGER memory_terms_added AFTER INSERT ON memory_terms BEGIN
    INSERT INTO memory_words (rowid, terms) VALUES (new.id, new.terms);
END;
CREATE TRIGGER memory_terms_removed AFTER DELETE ON memory_terms BEGIN
    INSERT INTO memory_words (memory_words, rowid, terms) VALUES ('delete', old.id, old.terms);
END;

-- `id` is a passage's. A vector has one signed byte for each dimension.
CREATE TABLE embeddings (
    model TEXT NOT NULL,
    id BIGINT NOT NULL,
    seq BIGINT NOT NULL REFERENCES memories (seq) ON DELETE CASCADE,
    vector BLOB NOT NULL,
    PRIMARY KEY (model, id)
);
CREATE INDEX embeddings_by_memory ON embeddings (seq);
