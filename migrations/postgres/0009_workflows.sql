-- The gateway's: each user's saved workflows. The text and the definition read from it are both JSON.
CREATE TABLE workflows (
    owner_id   TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    name       TEXT NOT NULL,
    written    BYTEA NOT NULL,
    definition BYTEA NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, name)
);
