-- The gateway's. The knowledge base; what is searched of it is in `passages`.
CREATE TABLE documents (
    document_id  TEXT PRIMARY KEY,
    -- Who added it, also while it is published.
    owner_id     TEXT NOT NULL,
    name         TEXT NOT NULL,
    hash         TEXT NOT NULL,
    size         BIGINT NOT NULL,
    pages        BIGINT,
    unread_pages BIGINT NOT NULL,
    passages     BIGINT NOT NULL,
    published    BIGINT NOT NULL,
    created_at   BIGINT NOT NULL
);
CREATE UNIQUE INDEX documents_by_content ON documents (owner_id, hash);
CREATE INDEX documents_published ON documents (published) WHERE published = 1;

-- Apart from `documents`, so that a listing reads no file.
CREATE TABLE document_contents (
    document_id TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    owner_id    TEXT NOT NULL,
    markdown    TEXT NOT NULL,
    file        BLOB NOT NULL
);
