CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;

-- What was read. `resume` says where a log's next read may start; `top` is its last sort stamp.
-- Floor stamps and sort stamps are explained in order.py.
CREATE TABLE sources (
    path TEXT PRIMARY KEY, kind TEXT, signature TEXT, resume TEXT,
    top TEXT DEFAULT '', floor_stamp TEXT DEFAULT '', branch TEXT
) WITHOUT ROWID;
CREATE INDEX sources_by_kind ON sources (kind);
-- Where a source, or a memory entry, that this checkout lacks comes from. The empty key is this checkout.
CREATE TABLE origins (
    key TEXT PRIMARY KEY, branch TEXT, worktree TEXT, file TEXT, line INTEGER, entry_file TEXT, is_kept INTEGER
) WITHOUT ROWID;
CREATE TABLE problems (code TEXT, message TEXT, hint TEXT, file TEXT, line INTEGER);
CREATE INDEX problems_by_file ON problems (file);

-- Each place where an event stands. `side` is 1 for the other version of a conflicted log.
-- An event of another checkout brings the `task` that its author had open there, and as `peak` the latest
-- moment so far in its log.
CREATE TABLE occurrences (
    source TEXT, side INTEGER, ordinal INTEGER, id TEXT, line INTEGER, stamp TEXT, zone TEXT, peak TEXT,
    sort_stamp TEXT, task TEXT,
    PRIMARY KEY (source, side, ordinal)
) WITHOUT ROWID;
CREATE INDEX occurrences_by_id ON occurrences (id);
CREATE INDEX occurrences_with_zone ON occurrences (stamp, zone) WHERE zone != '';

-- The merged log, each event once. Every table with a `seq` is cut and refilled with it.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, stamp TEXT, date TEXT, time TEXT, agent TEXT, label TEXT,
    type TEXT, summary TEXT, text TEXT, body TEXT, task TEXT, outcome TEXT, branch TEXT, log TEXT, zone TEXT
);
CREATE INDEX events_by_agent ON events (agent);
CREATE INDEX events_by_agent_and_type ON events (agent, type) WHERE type != 'NOTE';
CREATE INDEX events_by_date ON events (date);
CREATE INDEX events_by_stamp ON events (stamp);
CREATE INDEX events_by_task ON events (task) WHERE task IS NOT NULL;
CREATE INDEX unfinished_ends ON events (seq) WHERE outcome IN ('blocked', 'partial');
CREATE INDEX endings ON events (date) WHERE outcome IS NOT NULL OR type = 'HANDOFF_CLOSED';
CREATE INDEX releases ON events (seq) WHERE type = 'NOTE' AND instr(body, char(10) || 'Releases: ');
CREATE TABLE merge_order (seq INTEGER PRIMARY KEY, id TEXT, sort_stamp TEXT, branch TEXT, task TEXT, log TEXT);
CREATE TABLE tasks (
    id TEXT UNIQUE, seq INTEGER PRIMARY KEY, agent TEXT, title TEXT, started_at TEXT,
    status TEXT, end_seq INTEGER, ended_at TEXT, session TEXT, plain_title TEXT
);
CREATE INDEX tasks_by_session ON tasks (session) WHERE session IS NOT NULL;
CREATE INDEX tasks_by_title ON tasks (plain_title, end_seq) WHERE status IN ('complete', 'blocked', 'partial');
CREATE INDEX tasks_by_end ON tasks (end_seq);
-- Ends that named a task which was not open: it had ended, or it begins later in a merge of different clocks.
CREATE TABLE named_ends (seq INTEGER PRIMARY KEY, task TEXT, outcome TEXT, stamp TEXT);
CREATE TABLE touches (
    seq INTEGER, path TEXT, action TEXT, comment TEXT, agent TEXT, task TEXT, stamp TEXT,
    PRIMARY KEY (seq, path)
) WITHOUT ROWID;
CREATE INDEX touches_by_path ON touches (path, seq, agent);
CREATE TABLE corrections (seq INTEGER, target INTEGER, sure INTEGER, PRIMARY KEY (seq, target)) WITHOUT ROWID;
CREATE INDEX corrections_by_target ON corrections (target);
CREATE TABLE decisions (
    seq INTEGER, place INTEGER, date TEXT, task TEXT, text TEXT, PRIMARY KEY (seq, place)
) WITHOUT ROWID;
CREATE INDEX decisions_by_date ON decisions (date);
CREATE INDEX decisions_by_task ON decisions (task) WHERE task IS NOT NULL;
-- `target` is the id of the event or memory entry that this event replaces.
CREATE TABLE supersessions (seq INTEGER, target TEXT, PRIMARY KEY (seq, target)) WITHOUT ROWID;
CREATE INDEX supersessions_by_target ON supersessions (target);
CREATE TABLE event_links (seq INTEGER, name TEXT, PRIMARY KEY (seq, name)) WITHOUT ROWID;
CREATE INDEX event_links_by_name ON event_links (name);
-- The first sight of each project root, and of each label that an agent has worn.
CREATE TABLE firsts (kind TEXT, value TEXT, agent TEXT, seq INTEGER, PRIMARY KEY (kind, value, agent)) WITHOUT ROWID;

-- Tallies of the above.
CREATE TABLE agents (name TEXT PRIMARY KEY, event_count INTEGER, last_seen TEXT, routine INTEGER) WITHOUT ROWID;
CREATE TABLE days (date TEXT PRIMARY KEY, event_count INTEGER) WITHOUT ROWID;
CREATE TABLE files (path TEXT PRIMARY KEY, change_count INTEGER, last_seen TEXT, agents TEXT) WITHOUT ROWID;
CREATE INDEX files_by_count ON files (change_count DESC, path);

-- `key` and `name` are the folded path and file name, as references spell them.
CREATE TABLE documents (
    path TEXT PRIMARY KEY, key TEXT, name TEXT, kind TEXT, title TEXT, summary TEXT, data TEXT, text TEXT
);
CREATE INDEX documents_by_key ON documents (key);
CREATE INDEX documents_by_name ON documents (name);
CREATE INDEX documents_by_kind ON documents (kind, path);
-- As JSON. Only the overview and the standing notes have `excerpts`, which the brief quotes.
CREATE TABLE document_structure (path TEXT PRIMARY KEY, outline TEXT, links TEXT, excerpts TEXT);
-- A link means the document whose key is `nearest`; if there is none, any that `name` fits.
CREATE TABLE document_links (path TEXT, name TEXT, nearest TEXT, PRIMARY KEY (path, name)) WITHOUT ROWID;
CREATE INDEX document_links_by_nearest ON document_links (nearest);
CREATE INDEX document_links_by_name ON document_links (name);
CREATE TABLE archives (path TEXT PRIMARY KEY, first TEXT, last TEXT, event_count INTEGER, summary TEXT) WITHOUT ROWID;
CREATE TABLE words (path TEXT PRIMARY KEY, counts TEXT);
CREATE TABLE keywords (path TEXT, word TEXT, place INTEGER PRIMARY KEY);
CREATE INDEX keywords_by_path ON keywords (path);
CREATE INDEX keywords_by_word ON keywords (word);

-- Handoffs are worked out a name group at a time. An event or document that `joins` its groups
-- makes them one unit of work.
CREATE TABLE event_groups (seq INTEGER, name_group TEXT, joins INTEGER, PRIMARY KEY (seq, name_group)) WITHOUT ROWID;
CREATE INDEX event_groups_by_name ON event_groups (name_group);
CREATE TABLE document_groups (path TEXT, name_group TEXT, PRIMARY KEY (path, name_group)) WITHOUT ROWID;
CREATE INDEX document_groups_by_name ON document_groups (name_group);
CREATE TABLE handoffs (
    key TEXT PRIMARY KEY, name_group TEXT, topic TEXT, document TEXT, status TEXT, waiting INTEGER,
    stale INTEGER, rank INTEGER, date TEXT, seq INTEGER, data TEXT, waits_on TEXT DEFAULT '[]'
);
CREATE INDEX handoffs_by_name_group ON handoffs (name_group);
CREATE INDEX handoffs_without_file ON handoffs (key) WHERE document IS NULL;
CREATE INDEX handoffs_by_document ON handoffs (document) WHERE document IS NOT NULL;
CREATE INDEX handoffs_by_status ON handoffs (status, date, seq, key);
CREATE INDEX waiting_handoffs ON handoffs (stale, rank, date, seq, key) WHERE waiting;
CREATE INDEX relays ON handoffs (key) WHERE json_extract(data, '$.type') = 'DECISION_RELAY';
CREATE INDEX continuations ON handoffs (topic) WHERE topic GLOB 'continue-*';
CREATE INDEX jobs ON handoffs (status, key) WHERE json_extract(data, '$.type') = 'TASK';
CREATE INDEX dependent_handoffs ON handoffs (key) WHERE waiting AND json_extract(data, '$.after') IS NOT NULL;
CREATE INDEX reviews ON handoffs (json_extract(data, '$.review_task'))
    WHERE json_extract(data, '$.review_task') IS NOT NULL;
CREATE TABLE handoff_events (handoff TEXT, event TEXT, PRIMARY KEY (handoff, event)) WITHOUT ROWID;
CREATE INDEX handoff_events_by_event ON handoff_events (event);
-- The files that reply to a handoff.
CREATE TABLE handoff_files (handoff TEXT, path TEXT, PRIMARY KEY (handoff, path)) WITHOUT ROWID;
CREATE INDEX handoff_files_by_path ON handoff_files (path);
-- One row for each recipient of a tracked handoff, empty if it has none; `party` is the
-- recipient's alias, if it has one.
CREATE TABLE routes (
    handoff TEXT, recipient TEXT, sender TEXT, party TEXT, state TEXT, date TEXT, seq INTEGER,
    PRIMARY KEY (handoff, recipient)
) WITHOUT ROWID;
CREATE INDEX routes_by_state ON routes (state, party, seq);
CREATE INDEX routes_by_date ON routes (state, party, date);
CREATE INDEX routes_by_pair ON routes (sender, recipient);
CREATE INDEX routes_by_recipient ON routes (recipient);

-- The records that have changed, by the fields of `Changed`. To a new cache, even the naming is new.
CREATE TABLE changed (kind TEXT, key TEXT, PRIMARY KEY (kind, key)) WITHOUT ROWID;
INSERT INTO changed VALUES ('settings', 'naming');

-- Durable memory.
CREATE TABLE memories (path TEXT, line INTEGER, id TEXT, data TEXT, PRIMARY KEY (path, line)) WITHOUT ROWID;
CREATE TABLE memory_evidence (target TEXT, path TEXT, id TEXT, PRIMARY KEY (target, path, id)) WITHOUT ROWID;

-- What the full-text index lacks: the events after `seq`, and these documents. Only a search fills it.
CREATE TABLE searched (seq INTEGER);
INSERT INTO searched VALUES (0);
CREATE TRIGGER log_cut AFTER DELETE ON events
BEGIN UPDATE searched SET seq = old.seq - 1 WHERE seq >= old.seq; END;
CREATE TABLE unsearched (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, kind TEXT, path TEXT, line INTEGER, date TEXT, agent TEXT, type TEXT,
    title TEXT, text TEXT, asked INTEGER
);
CREATE INDEX passages_by_path ON passages (path);

-- Captured sessions. They are no events, and nothing that is committed may be made from these tables.
CREATE TABLE sessions (
    key TEXT PRIMARY KEY, signature INTEGER, harness TEXT, id TEXT, agent TEXT, branch TEXT, worktree TEXT,
    state TEXT, title TEXT, started_at TEXT, ended_at TEXT, last_at TEXT, turn_count INTEGER, file_count INTEGER,
    waits_for TEXT
) WITHOUT ROWID;
CREATE INDEX sessions_by_time ON sessions (last_at);
CREATE INDEX sessions_by_agent ON sessions (agent, last_at);
CREATE INDEX sessions_that_wait ON sessions (last_at) WHERE waits_for IS NOT NULL;
-- A log in the parts by which it grew.
CREATE TABLE session_logs (key TEXT, start INTEGER, part BLOB, PRIMARY KEY (key, start));
-- `answer` is its start, if the turn was answered. `tests` is the result of its last test run, if it had one.
CREATE TABLE session_turns (
    key TEXT, turn INTEGER, line INTEGER, began_at TEXT, request TEXT, task TEXT,
    until TEXT, answer TEXT, commits TEXT, tests TEXT, PRIMARY KEY (key, turn)
) WITHOUT ROWID;
CREATE INDEX session_turns_by_time ON session_turns (began_at, key DESC, turn);
CREATE INDEX session_turns_by_task ON session_turns (task) WHERE task IS NOT NULL;
CREATE TABLE session_files (
    key TEXT, turn INTEGER, path TEXT, action TEXT, uncertain INTEGER, PRIMARY KEY (key, turn, path)
) WITHOUT ROWID;
CREATE INDEX session_files_by_path ON session_files (path);
CREATE TABLE session_commits (key TEXT, turn INTEGER, id TEXT, uncertain INTEGER, PRIMARY KEY (key, turn, id)) WITHOUT ROWID;
CREATE INDEX session_commits_by_id ON session_commits (id);
-- The turns that were attempts that failed.
CREATE TABLE lessons (key TEXT, turn INTEGER, at TEXT, revert TEXT, data TEXT, PRIMARY KEY (key, turn)) WITHOUT ROWID;
CREATE INDEX lessons_by_revert ON lessons (revert);
CREATE TABLE lesson_files (key TEXT, turn INTEGER, path TEXT, PRIMARY KEY (key, turn, path)) WITHOUT ROWID;
CREATE INDEX lesson_files_by_path ON lesson_files (path);
