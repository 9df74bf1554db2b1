-- The agent runtime's side of memory.

-- The threads of which the gateway's memory is out of date. A row outlives its thread, to have it forgotten.
CREATE TABLE memory_feed (
    owner_id         TEXT NOT NULL,
    thread_id        TEXT NOT NULL,
    -- The entries that are yet to be sent.
    after_position   BIGINT NOT NULL,
    through_position BIGINT NOT NULL,
    -- No facts are drawn from the entries up to here.
    learn_after      BIGINT NOT NULL,
    -- How often the thread was to be forgotten, and how many of those times the gateway has heard of.
    forgets          BIGINT NOT NULL,
    forgotten        BIGINT NOT NULL,
    -- The end of the lease of the replica that is sending it.
    due_at           BIGINT NOT NULL,
    PRIMARY KEY (owner_id, thread_id)
);
CREATE INDEX memory_feed_by_turn ON memory_feed (due_at);

-- Threads from before there was a memory become searchable, and cost no model call.
INSERT INTO memory_feed (owner_id, thread_id, after_position, through_position, learn_after, forgets, forgotten, due_at)
SELECT owner_id, thread_id, 0, last_position, last_position, 0, 0, 1 FROM threads WHERE hidden = 0 AND last_position > 0;

-- What was recalled, which entries name by hash. A text goes with the last thread that uses it.
CREATE TABLE recalled_texts (
    owner_id TEXT NOT NULL,
    hash     TEXT NOT NULL,
    content  BLOB NOT NULL,
    PRIMARY KEY (owner_id, hash)
);

CREATE TABLE recalled_uses (
    thread_id TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
    hash      TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    PRIMARY KEY (thread_id, hash)
);
CREATE INDEX recalled_uses_by_text ON recalled_uses (owner_id, hash);
