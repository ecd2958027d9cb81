CREATE INDEX message_words ON message_terms USING gin (string_to_array(terms, ' '));
