//! The knowledge base's documents. Each write takes the passages first, whose clock then orders it among the others.

use brocket_protocol::id::UserId;
use brocket_protocol::knowledge::KnowledgeDocument;
use brocket_protocol::memory::passage::{EVERYONE, SourceKind};
use uuid::Uuid;

use super::passages::with_passages;
use super::{GatewayStore, PassageChange};
use crate::StoreError;
use crate::db::{Row, Write, sql};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DocumentRow {
    /// Who added it.
    pub owner: UserId,
    /// Of the file.
    pub hash: String,
    pub document: KnowledgeDocument,
}

impl DocumentRow {
    /// Whose passages its text is among.
    pub fn reader(&self) -> UserId {
        if self.document.published { EVERYONE } else { self.owner }
    }

    fn id(&self) -> String {
        self.document.document_id.to_string()
    }

    fn forget(&self) -> [PassageChange; 1] {
        [PassageChange::ForgetSource(SourceKind::Document, self.id())]
    }

    fn read(row: &Row) -> Result<Self, StoreError> {
        let id = row.get::<String>("document_id")?.parse();
        let document = KnowledgeDocument {
            document_id: id.map_err(|cause| StoreError::Unreadable(format!("a document's id: {cause}")))?,
            name: row.get("name")?,
            size: row.get("size")?,
            pages: row.maybe("pages")?,
            unread_pages: row.get("unread_pages")?,
            passages: row.get("passages")?,
            published: row.get("published")?,
            created_at: row.get("created_at")?,
        };
        Ok(Self { owner: row.get("owner_id")?, hash: row.get("hash")?, document })
    }
}

impl GatewayStore {
    /// The user's own and the published ones, newest first.
    pub async fn documents(&self, user: UserId) -> Result<Vec<DocumentRow>, StoreError> {
        let select = sql!("SELECT * FROM documents WHERE owner_id = $1 OR published = 1 ORDER BY created_at DESC");
        self.db.rows(select.bind(user)).await?.iter().map(DocumentRow::read).collect()
    }

    /// One that is the user's own, or published.
    pub async fn document(&self, user: UserId, id: Uuid) -> Result<Option<DocumentRow>, StoreError> {
        let select = sql!("SELECT * FROM documents WHERE document_id = $2 AND (owner_id = $1 OR published = 1)");
        self.db.rows(select.bind(user).bind(id.to_string())).await?.first().map(DocumentRow::read).transpose()
    }

    /// The size of the files that the user has added.
    pub async fn document_bytes(&self, owner: UserId) -> Result<u64, StoreError> {
        let sum = sql!("SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) AS bytes FROM documents WHERE owner_id = $1");
        Ok(self.db.rows(sum.bind(owner)).await?[0].get::<i64>("bytes")?.unsigned_abs())
    }

    pub async fn document_markdown(&self, row: &DocumentRow) -> Result<Option<String>, StoreError> {
        let select = sql!("SELECT markdown FROM document_contents WHERE document_id = $1").bind(row.id());
        self.db.rows(select).await?.first().map(|row| row.get("markdown")).transpose()
    }

    pub async fn document_file(&self, row: &DocumentRow) -> Result<Option<Vec<u8>>, StoreError> {
        let select = sql!("SELECT file FROM document_contents WHERE document_id = $1").bind(row.id());
        self.db.rows(select).await?.first().map(|row| row.get("file")).transpose()
    }

    /// Fails with [`StoreError::Duplicate`] if the owner has a document with that hash.
    pub async fn add_document(
        &self,
        row: &DocumentRow,
        (file, markdown): (&[u8], &str),
        passages: &[PassageChange],
    ) -> Result<(), StoreError> {
        let KnowledgeDocument { name, size, pages, unread_pages, published, created_at, .. } = &row.document;
        let insert = sql!(
            "INSERT INTO documents (document_id, owner_id, name, hash, size, pages, unread_pages, passages, published,
                                    created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"
        );
        let insert = insert.bind(row.id()).bind(row.owner).bind(name).bind(&row.hash).bind(size).bind(pages);
        let insert = insert.bind(unread_pages).bind(row.document.passages).bind(published).bind(created_at);
        let contents =
            sql!("INSERT INTO document_contents (document_id, owner_id, markdown, file) VALUES ($1, $2, $3, $4)");
        let contents = contents.bind(row.id()).bind(row.owner).bind(markdown).bind(file);
        self.db.write(with_passages(Write::new(), row.reader(), passages).then(insert).then(contents)).await.map(drop)
    }

    /// Publishes a private document, or makes a published one private. Fails with [`StoreError::Unmet`] if it is no
    /// longer as `row` has it.
    pub async fn switch_publication(&self, row: &DocumentRow, passages: &[PassageChange]) -> Result<(), StoreError> {
        let (forget, published) = (row.forget(), row.document.published);
        let (own, everyones) = if published { (passages, &forget[..]) } else { (&forget[..], passages) };
        let write = with_passages(with_passages(Write::new(), row.owner, own), EVERYONE, everyones);
        let update = sql!(
            "UPDATE documents SET published = 1 - published WHERE document_id = $1 AND published = $2 RETURNING 1"
        );
        self.db.write(write.must(update.bind(row.id()).bind(published))).await.map(drop)
    }

    /// Fails with [`StoreError::Unmet`] if it is no longer as `row` has it.
    pub async fn delete_document(&self, row: &DocumentRow) -> Result<(), StoreError> {
        let delete = sql!("DELETE FROM documents WHERE document_id = $1 AND published = $2 RETURNING 1");
        let write = with_passages(Write::new(), row.reader(), &row.forget());
        self.db.write(write.must(delete.bind(row.id()).bind(row.document.published))).await.map(drop)
    }

    pub async fn delete_private_documents(&self, owner: UserId) -> Result<(), StoreError> {
        let write = with_passages(Write::new(), owner, &[PassageChange::ForgetKind(SourceKind::Document)]);
        let delete = sql!("DELETE FROM documents WHERE owner_id = $1 AND published = 0").bind(owner);
        self.db.write(write.then(delete)).await.map(drop)
    }
}
