//! The knowledge base. The sandbox manager reads a document, and its text becomes passages of memory.

mod leaves;
mod pieces;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use brocket_protocol::id::{PassageId, UserId};
use brocket_protocol::knowledge::{DocumentText, KnowledgeDocument};
use brocket_protocol::memory::passage::{MemorySource, SourceKind};
use brocket_protocol::time::Timestamp;
use brocket_service::{ApiError, User};
use brocket_store::StoreError;
use brocket_store::gateway::{DocumentRow, NewPassage, PassageChange, passage_id};
use uuid::Uuid;

use self::leaves::{Leaf, leaves};
use self::pieces::pieces;
use crate::media;
use crate::owned_thread::encode;
use crate::state::{App, store_failure};

/// A file is one value in the database, and a document one commit.
const MOST_FILE_BYTES: u64 = 25 << 20;
const MOST_TEXT_BYTES: usize = 4 << 20;
const MOST_PASSAGES: usize = 10_000;
const MOST_DOCUMENTS: usize = 1000;
const NAME_CHARS: usize = 200;
/// About the 256 tokens that the default embedder reads, in English and in Chinese.
const PASSAGE_BYTES: usize = 1000;

pub(crate) fn most_bytes(app: &App) -> u64 {
    MOST_FILE_BYTES.min(app.upload_limits.max_file_size).min(app.upload_limits.max_total_size)
}

pub(crate) fn may_publish(user: &User) -> Result<(), ApiError> {
    user.admin.then_some(()).ok_or_else(|| ApiError::forbidden("Only an admin can change what is published."))
}

/// Someone else's private document is refused exactly as a missing one is.
pub(crate) async fn find(app: &App, user: UserId, id: Uuid) -> Result<DocumentRow, ApiError> {
    app.memory.store.document(user, id).await.map_err(store_failure)?.ok_or_else(|| missing(id))
}

pub(crate) async fn add(
    app: &App,
    owner: UserId,
    (name, file): (String, Bytes),
    published: bool,
) -> Result<KnowledgeDocument, ApiError> {
    let name = media::visible(name.rsplit(['/', '\\']).next().unwrap_or_default().trim());
    if name.is_empty() || name.chars().count() > NAME_CHARS {
        return Err(ApiError::unprocessable(format!("A document's name must have 1 to {NAME_CHARS} characters.")));
    }
    let hash = blake3::hash(&file).to_hex().to_string();
    let mut own = app.memory.store.documents(owner).await.map_err(store_failure)?;
    own.retain(|row| row.owner == owner);
    if let Some(same) = own.iter().find(|row| row.hash == hash) {
        return Err(there_already(&same.document.name));
    }
    if own.len() >= MOST_DOCUMENTS {
        return Err(ApiError::conflict(format!("A user can have {MOST_DOCUMENTS} documents. Delete one first.")));
    }

    crate::limits::storage::check(app, owner, file.len() as u64).await?;

    let markdown = convert(app, &name, file.clone()).await?;
    let leaves = leaves(&markdown);
    let mut document = KnowledgeDocument {
        document_id: Uuid::new_v4(),
        name,
        size: file.len() as u32,
        pages: leaves.last().and_then(|leaf| leaf.page),
        unread_pages: leaves.iter().filter(|leaf| leaf.is_unread()).count() as u32,
        passages: 0,
        published,
        created_at: Timestamp::now(),
    };
    let passages = passages(&document, &leaves);
    document.passages = match passages.len() {
        0 => return Err(ApiError::unprocessable("This file cannot be read. It holds no text.")),
        count @ 1..=MOST_PASSAGES => count as u32,
        _ => return Err(too_long(format_args!("{MOST_PASSAGES} passages"))),
    };
    let row = DocumentRow { owner, hash, document };
    match app.memory.store.add_document(&row, (&file, &markdown), &passages).await {
        Err(StoreError::Duplicate) => Err(there_already(&row.document.name)),
        outcome => written(app, outcome).map(|()| row.document),
    }
}

pub(crate) async fn publish(app: &App, row: DocumentRow, published: bool) -> Result<KnowledgeDocument, ApiError> {
    if row.document.published != published {
        let passages = passages(&row.document, &stored_leaves(app, &row).await?);
        written(app, app.memory.store.switch_publication(&row, &passages).await)?;
    }
    Ok(KnowledgeDocument { published, ..row.document })
}

pub(crate) async fn delete(app: &App, row: &DocumentRow) -> Result<(), ApiError> {
    written(app, app.memory.store.delete_document(row).await)
}

/// What the user has published stays, since it is the team's.
pub(crate) async fn clear(app: &App, owner: UserId) -> Result<(), ApiError> {
    written(app, app.memory.store.delete_private_documents(owner).await)
}

/// Deletes all of a user's documents, the published ones too.
pub(crate) async fn erase(app: &App, owner: UserId) -> Result<(), ApiError> {
    let documents = app.memory.store.documents(owner).await.map_err(store_failure)?;
    for row in documents.iter().filter(|row| row.owner == owner && row.document.published) {
        delete(app, row).await?;
    }
    clear(app, owner).await
}

pub(crate) async fn file(app: &App, row: &DocumentRow) -> Result<Vec<u8>, ApiError> {
    app.memory.store.document_file(row).await.map_err(store_failure)?.ok_or_else(|| missing(row.document.document_id))
}

/// The page that was asked for, or else the one that holds the passage, or else the first.
pub(crate) async fn text(
    app: &App,
    row: DocumentRow,
    page: Option<u32>,
    passage: Option<PassageId>,
) -> Result<DocumentText, ApiError> {
    let mut leaves = stored_leaves(app, &row).await?;
    let last_page = leaves.len() as u32;
    let page = page.or_else(|| leaf_with(&row, &leaves, passage?)).unwrap_or(1);
    if !(1..=last_page).contains(&page) {
        return Err(ApiError::not_found(format!("The document has pages 1 to {last_page}.")));
    }
    Ok(DocumentText { document: row.document, page, last_page, text: leaves.swap_remove(page as usize - 1).text })
}

async fn convert(app: &App, name: &str, file: Bytes) -> Result<String, ApiError> {
    let request = Request::post(format!("/internal/conversions?name={}", encode(name))).body(Body::from(file));
    let reply = app.sandboxes.expect_success(request.map_err(ApiError::internal)?).await?;
    let markdown: String = app.sandboxes.read(reply.into_body()).await?;
    if markdown.len() > MOST_TEXT_BYTES {
        return Err(too_long(format_args!("{} MiB of text", MOST_TEXT_BYTES >> 20)));
    }
    // The database would drop it, and the text must be cut the same way when it is read again.
    Ok(markdown.replace('\0', ""))
}

async fn stored_leaves(app: &App, row: &DocumentRow) -> Result<Vec<Leaf>, ApiError> {
    let markdown = app.memory.store.document_markdown(row).await.map_err(store_failure)?;
    Ok(leaves(&markdown.ok_or_else(|| missing(row.document.document_id))?))
}

/// Each passage's item, text and leaf. No passage crosses from one leaf to the next, so each has one page.
fn cut(leaves: &[Leaf]) -> impl Iterator<Item = (String, String, usize)> {
    let of_leaf =
        |(at, leaf): (usize, &Leaf)| pieces(leaf.own_text(), PASSAGE_BYTES).into_iter().map(move |text| (text, at));
    leaves.iter().enumerate().flat_map(of_leaf).enumerate().map(|(nth, (text, at))| (nth.to_string(), text, at))
}

fn passages(document: &KnowledgeDocument, leaves: &[Leaf]) -> Vec<PassageChange> {
    let source = MemorySource::new(SourceKind::Document, document.document_id.to_string());
    let put = |(item, text, at): (String, String, usize)| {
        let source = MemorySource { title: Some(document.name.clone()), page: leaves[at].page, ..source.clone() };
        let at = Some(document.created_at);
        PassageChange::Put(NewPassage { source, item, scope: None, speaker: None, text, at, pinned: false })
    };
    cut(leaves).map(put).collect()
}

fn leaf_with(row: &DocumentRow, leaves: &[Leaf], wanted: PassageId) -> Option<u32> {
    let id = row.document.document_id.to_string();
    let (.., at) =
        cut(leaves).find(|(item, ..)| passage_id(row.reader(), SourceKind::Document, &id, item) == wanted)?;
    Some(at as u32 + 1)
}

fn written(app: &App, outcome: Result<(), StoreError>) -> Result<(), ApiError> {
    app.memory.meaning.wake();
    outcome.map_err(|error| match error {
        StoreError::Unmet(_) => ApiError::conflict("The document was changed in the meantime. Try again."),
        other => store_failure(other),
    })
}

fn missing(id: Uuid) -> ApiError {
    ApiError::not_found(format!("There is no document {id}."))
}

fn there_already(name: &str) -> ApiError {
    ApiError::conflict(format!("You have added this file already, as \"{name}\"."))
}

fn too_long(limit: impl std::fmt::Display) -> ApiError {
    ApiError::too_large(format!("A document can have {limit}, and this one has more. Split it."))
}
