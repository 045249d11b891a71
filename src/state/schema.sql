-- Every `value` and `address` is JSON. Secrets within a value are encrypted.
CREATE TABLE documents (address TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE resources (address TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE instances (address TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (digest TEXT PRIMARY KEY, mode INTEGER NOT NULL, encrypted INTEGER NOT NULL, content BLOB NOT NULL);
CREATE TABLE runs (address TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE steps (address TEXT PRIMARY KEY, value TEXT NOT NULL, run INTEGER AS (address ->> 0));
CREATE INDEX steps_by_run ON steps (run);
