//! What is done to a thread together with its files: deleting, branching and comparing.

use axum::extract::State;
use axum::http::Method;
use brocket_protocol::files::Changes;
use brocket_protocol::gateway::Deleted;
use brocket_protocol::id::SnapshotId;
use brocket_protocol::thread::{Branch, CreateBranch};
use brocket_service::{ApiError, Json, Query};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::{OwnedThread, ThreadPath};
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(files_delete_thread))
        .routes(routes!(files_branch))
        .routes(routes!(files_changes))
}

/// Delete a thread, its runs and its files
#[utoipa::path(delete, path = "/api/threads/{thread_id}", tag = "Files", params(ThreadPath),
    responses((status = 200, body = Deleted)))]
async fn files_delete_thread(State(app): State<App>, thread: OwnedThread) -> Result<Json<Deleted>, ApiError> {
    app.runtime.call::<(), ()>(Method::DELETE, &thread.at_runtime(""), None).await?;
    Ok(Json(Deleted::of(format_args!("thread {}", thread.id))))
}

/// Start a new thread from a message, with the files of that moment
#[utoipa::path(post, path = "/api/threads/{thread_id}/branches", tag = "Files", params(ThreadPath),
    responses((status = 200, body = Branch)))]
async fn files_branch(
    State(app): State<App>,
    thread: OwnedThread,
    Json(branch): Json<CreateBranch>,
) -> Result<Json<Branch>, ApiError> {
    Ok(Json(app.runtime.call(Method::POST, &thread.at_runtime("/branches"), Some(&branch)).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Between {
    /// A snapshot from `values.file_changes`. Left out, it stands for no files.
    #[param(value_type = Option<String>)]
    before: Option<SnapshotId>,
    /// Like `before`.
    #[param(value_type = Option<String>)]
    after: Option<SnapshotId>,
}

/// Compare two snapshots of a thread's files
#[utoipa::path(get, path = "/api/threads/{thread_id}/changes", tag = "Files", params(ThreadPath, Between),
    responses((status = 200, body = Changes)))]
async fn files_changes(
    State(app): State<App>,
    thread: OwnedThread,
    Query(between): Query<Between>,
) -> Result<Json<Changes>, ApiError> {
    let sides = [("before", between.before), ("after", between.after)];
    let query: Vec<String> = sides.into_iter().filter_map(|(side, id)| Some(format!("{side}={}", id?))).collect();
    let path = thread.at_manager(&format!("/changes?{}", query.join("&")));
    Ok(Json(app.sandboxes.call(Method::GET, &path, None::<&()>).await?))
}
