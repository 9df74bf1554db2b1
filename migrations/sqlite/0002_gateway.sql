-- The gateway's tables. Times are microseconds since 1970.

CREATE TABLE users (
    -- A user's row is their own.
    owner_id     TEXT PRIMARY KEY,
    login        TEXT NOT NULL UNIQUE,
    admin        BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    signed_in_at BIGINT
);

-- Sign-in links and sessions. Only a hash of each token is kept.
CREATE TABLE credentials (
    token_hash BLOB PRIMARY KEY,
    owner_id   TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX credentials_by_expiry ON credentials (expires_at);

-- The models that were added on the page. They serve every user; the owner is who saved one last.
CREATE TABLE models (
    name         TEXT PRIMARY KEY,
    owner_id     TEXT NOT NULL,
    model        TEXT NOT NULL,
    base_url     TEXT NOT NULL,
    display_name TEXT,
    sealed_key   TEXT,
    created_at   BIGINT NOT NULL
);

-- Settings of the whole server, as JSON. The owner is who saved one last.
CREATE TABLE settings (
    name       TEXT PRIMARY KEY,
    owner_id   TEXT NOT NULL,
    value      BLOB NOT NULL,
    updated_at BIGINT NOT NULL
);
