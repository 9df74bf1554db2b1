-- The gateway's. `login` is an email address in lower case, or 'admin' for the first admin.
ALTER TABLE users ADD COLUMN password_hash TEXT;
ALTER TABLE users ADD COLUMN disabled BIGINT NOT NULL DEFAULT 0;
-- A deleted user's row stays, with no address, until nothing of theirs can still be on its way.
ALTER TABLE users ADD COLUMN deleted_at BIGINT;

-- For credentials of the kind 'key'.
ALTER TABLE credentials ADD COLUMN key_id TEXT;
ALTER TABLE credentials ADD COLUMN name TEXT;
ALTER TABLE credentials ADD COLUMN used_at BIGINT;
CREATE INDEX credentials_by_owner ON credentials (owner_id, kind);

-- The owner is the admin who invites.
CREATE TABLE invitations (
    invitation_id TEXT PRIMARY KEY,
    token_hash    BLOB NOT NULL UNIQUE,
    owner_id      TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    email         TEXT,
    admin         BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL
);

-- Passwords tried for an address, whether or not it is a user's. It is hashed, since people type passwords there.
CREATE TABLE sign_in_attempts (
    login_hash BLOB PRIMARY KEY,
    attempts   BIGINT NOT NULL,
    ends_at    BIGINT NOT NULL
);
CREATE INDEX sign_in_attempts_by_end ON sign_in_attempts (ends_at);

-- The owner is who acted. An entry outlives their account.
CREATE TABLE audit_log (
    entry_id   TEXT PRIMARY KEY,
    owner_id   TEXT NOT NULL,
    email      TEXT NOT NULL,
    kind       TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX audit_log_by_time ON audit_log (created_at, entry_id);
