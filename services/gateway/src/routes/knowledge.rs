//! The knowledge base's documents. `/api/memory/search` searches them.

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use brocket_protocol::gateway::Deleted;
use brocket_protocol::id::PassageId;
use brocket_protocol::knowledge::{DocumentText, KnowledgeDocument, KnowledgeDocuments, PublishDocument};
use brocket_service::{Admin, ApiError, Json, Path, Query, User};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::uploads::UploadForm;
use crate::media::{self, Purpose};
use crate::state::{App, store_failure};
use crate::{knowledge, upload};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(knowledge_list, knowledge_add))
        .routes(routes!(knowledge_get, knowledge_publish, knowledge_delete))
        .routes(routes!(knowledge_content))
        .routes(routes!(knowledge_text))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DocumentPath {
    #[param(value_type = String)]
    document_id: Uuid,
}

/// List your documents and the published ones
#[utoipa::path(get, path = "/api/memory/documents", tag = "Knowledge",
    responses((status = 200, body = KnowledgeDocuments)))]
async fn knowledge_list(State(app): State<App>, user: User) -> Result<Json<KnowledgeDocuments>, ApiError> {
    let rows = app.memory.store.documents(user.id).await.map_err(store_failure)?;
    let documents = rows.into_iter().map(|row| row.document).collect();
    Ok(Json(KnowledgeDocuments { documents, max_size: knowledge::most_bytes(&app) }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Audience {
    /// Publish it to everyone, which only an admin can.
    #[serde(default)]
    published: bool,
}

/// Add one document
///
/// Its words can be searched as soon as this answers. A file that has no text gets 422 with the reason.
#[utoipa::path(post, path = "/api/memory/documents", tag = "Knowledge", params(Audience),
    request_body(content = UploadForm, content_type = "multipart/form-data"),
    responses((status = 200, body = KnowledgeDocument), (status = 409, description = "It has been added before")))]
async fn knowledge_add(
    State(app): State<App>,
    user: User,
    Query(audience): Query<Audience>,
    request: Request,
) -> Result<Json<KnowledgeDocument>, ApiError> {
    if audience.published {
        knowledge::may_publish(&user)?;
    }
    let file = upload::receive_one(&app, request, knowledge::most_bytes(&app)).await?;
    knowledge::add(&app, user.id, file, audience.published).await.map(Json)
}

/// Describe a document
#[utoipa::path(get, path = "/api/memory/documents/{document_id}", tag = "Knowledge", params(DocumentPath),
    responses((status = 200, body = KnowledgeDocument)))]
async fn knowledge_get(
    State(app): State<App>,
    user: User,
    Path(path): Path<DocumentPath>,
) -> Result<Json<KnowledgeDocument>, ApiError> {
    Ok(Json(knowledge::find(&app, user.id, path.document_id).await?.document))
}

/// Publish a document to everyone, or withdraw it (admin)
#[utoipa::path(patch, path = "/api/memory/documents/{document_id}", tag = "Knowledge", params(DocumentPath),
    request_body = PublishDocument, responses((status = 200, body = KnowledgeDocument)))]
async fn knowledge_publish(
    State(app): State<App>,
    Admin(user): Admin,
    Path(path): Path<DocumentPath>,
    Json(change): Json<PublishDocument>,
) -> Result<Json<KnowledgeDocument>, ApiError> {
    let row = knowledge::find(&app, user.id, path.document_id).await?;
    knowledge::publish(&app, row, change.published).await.map(Json)
}

/// Delete a document
///
/// Only an admin can delete a published one.
#[utoipa::path(delete, path = "/api/memory/documents/{document_id}", tag = "Knowledge", params(DocumentPath),
    responses((status = 200, body = Deleted)))]
async fn knowledge_delete(
    State(app): State<App>,
    user: User,
    Path(path): Path<DocumentPath>,
) -> Result<Json<Deleted>, ApiError> {
    let row = knowledge::find(&app, user.id, path.document_id).await?;
    if row.document.published {
        knowledge::may_publish(&user)?;
    }
    knowledge::delete(&app, &row).await?;
    Ok(Json(Deleted::of(row.document.name)))
}

/// Get a document's file
#[utoipa::path(get, path = "/api/memory/documents/{document_id}/content", tag = "Knowledge", params(DocumentPath),
    responses((status = 200, description = "The file as it was added", content_type = "application/octet-stream")))]
async fn knowledge_content(
    State(app): State<App>,
    user: User,
    Path(path): Path<DocumentPath>,
) -> Result<Response, ApiError> {
    let row = knowledge::find(&app, user.id, path.document_id).await?;
    Ok((media::headers(&row.document.name, Purpose::View), knowledge::file(&app, &row).await?).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Place {
    /// From 1. A document without pages is read in parts.
    page: Option<u32>,
    /// In place of `page`: the id of a search's result, for the page or part that holds it.
    #[param(value_type = Option<String>)]
    passage: Option<PassageId>,
}

/// Read one page of a document as Markdown
#[utoipa::path(get, path = "/api/memory/documents/{document_id}/text", tag = "Knowledge", params(DocumentPath, Place),
    responses((status = 200, body = DocumentText)))]
async fn knowledge_text(
    State(app): State<App>,
    user: User,
    Path(path): Path<DocumentPath>,
    Query(place): Query<Place>,
) -> Result<Json<DocumentText>, ApiError> {
    let row = knowledge::find(&app, user.id, path.document_id).await?;
    knowledge::text(&app, row, place.page, place.passage).await.map(Json)
}
