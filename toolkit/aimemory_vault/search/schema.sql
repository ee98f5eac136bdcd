-- For each row of the full-text index, a hash of its text, under which its vectors are kept.
CREATE TABLE text_keys (id INTEGER PRIMARY KEY, key INTEGER);
CREATE INDEX text_keys_by_key ON text_keys (key);
-- An end that a later one replaces, or that counts again, is indexed anew.
CREATE TRIGGER search_ends_again AFTER UPDATE OF outcome ON events WHEN (old.outcome IS NULL) != (new.outcome IS NULL)
BEGIN UPDATE searched SET seq = old.seq - 1 WHERE seq >= old.seq; END;
