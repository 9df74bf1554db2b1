-- The runtime's: schedules, what became of their firings, and the assistants that users save.

CREATE TABLE crons (
    cron_id    TEXT PRIMARY KEY,
    owner_id   TEXT NOT NULL,
    thread_id  TEXT COLLATE "C" REFERENCES threads ON DELETE CASCADE,
    definition BYTEA NOT NULL,
    -- Null while it is switched off, and after its last time.
    next_at    BIGINT,
    -- Every write names the revision that it read, so only one replica can take a firing.
    revision   BIGINT NOT NULL
);
CREATE INDEX crons_by_owner ON crons (owner_id);
CREATE INDEX crons_by_thread ON crons (thread_id) WHERE thread_id IS NOT NULL;
CREATE INDEX crons_by_time ON crons (next_at) WHERE next_at IS NOT NULL;

-- A row is written before its run, and names it, so that whoever starts the run starts the same one.
CREATE TABLE cron_firings (
    run_id    TEXT COLLATE "C" PRIMARY KEY,
    cron_id   TEXT NOT NULL REFERENCES crons ON DELETE CASCADE,
    owner_id  TEXT NOT NULL,
    thread_id TEXT COLLATE "C" NOT NULL,
    due_at    BIGINT NOT NULL,
    fired_at  BIGINT NOT NULL,
    missed    BIGINT NOT NULL,
    status    TEXT NOT NULL,
    ended_at  BIGINT,
    result    TEXT
);
CREATE INDEX cron_firings_by_cron ON cron_firings (cron_id, fired_at);
CREATE INDEX cron_firings_open ON cron_firings (fired_at) WHERE ended_at IS NULL;

CREATE TABLE assistants (
    owner_id     TEXT NOT NULL,
    assistant_id TEXT NOT NULL,
    -- The version in use, as JSON.
    definition   BYTEA NOT NULL,
    last_version BIGINT NOT NULL,
    revision     BIGINT NOT NULL,
    PRIMARY KEY (owner_id, assistant_id)
);

CREATE TABLE assistant_versions (
    owner_id     TEXT NOT NULL,
    assistant_id TEXT NOT NULL,
    version      BIGINT NOT NULL,
    definition   BYTEA NOT NULL,
    PRIMARY KEY (owner_id, assistant_id, version),
    FOREIGN KEY (owner_id, assistant_id) REFERENCES assistants ON DELETE CASCADE
);

CREATE INDEX threads_interrupted ON threads (owner_id) WHERE status = 'interrupted';
