-- A view of the terms in the text index, for near spellings. It stores nothing.
CREATE VIRTUAL TABLE memory_words_vocabulary USING fts5vocab (memory_words, row);
