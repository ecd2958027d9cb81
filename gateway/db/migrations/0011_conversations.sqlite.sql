CREATE VIRTUAL TABLE message_words USING fts5 (
    terms, content = message_terms, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0
);
CREATE TRIGGER message_terms_added AFTER INSERT ON message_terms BEGIN
    INSERT INTO message_words (rowid, terms) VALUES (new.id, new.terms);
END;
CREATE TRIGGER message_terms_removed AFTER DELETE ON message_terms BEGIN
    INSERT INTO message_words (message_words, rowid, terms) VALUES ('delete', old.id, old.terms);
END;
