-- What each checkout's files hold. The holder '' is the default branch's newest commit.
-- A checkout's file is cut into records only if it differs from that commit's. `resume` and `state` let a
-- log be read on from its last event.
CREATE TABLE held_files (
    holder TEXT, path TEXT, signature TEXT, version TEXT, resume TEXT, state TEXT, problems TEXT,
    PRIMARY KEY (holder, path)
) WITHOUT ROWID;
CREATE INDEX held_with_problems ON held_files (holder) WHERE problems != '[]';
-- `record` is JSON, and is there only while the default branch lacks it.
CREATE TABLE held (
    holder TEXT, path TEXT, ordinal INTEGER, key TEXT, record TEXT, PRIMARY KEY (holder, path, ordinal)
) WITHOUT ROWID;
CREATE INDEX held_by_key ON held (key, holder);
CREATE INDEX held_unmerged ON held (holder, path, ordinal) WHERE record IS NOT NULL;
-- The records that commits in the default branch's history took out of a file.
CREATE TABLE removed (key TEXT, by_commit TEXT, PRIMARY KEY (key, by_commit)) WITHOUT ROWID;

-- The store's records, by the file that has them.
CREATE TABLE kept_files (file BLOB PRIMARY KEY, signature TEXT) WITHOUT ROWID;
CREATE TABLE kept (
    file BLOB, line INTEGER, key TEXT, written INTEGER, undone INTEGER, unmerged INTEGER, record TEXT,
    PRIMARY KEY (file, line)
) WITHOUT ROWID;
CREATE INDEX kept_by_key ON kept (key);
CREATE INDEX kept_unmerged ON kept (key) WHERE unmerged;
CREATE INDEX kept_undone ON kept (key) WHERE undone;

-- `successor` is the id that a record has had since a secret in it was masked.
CREATE TABLE erased (id TEXT PRIMARY KEY, successor TEXT) WITHOUT ROWID;
