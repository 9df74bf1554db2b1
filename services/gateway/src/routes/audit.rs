//! Reading the audit log, and taking the runtime's entries for it.

use axum::extract::State;
use brocket_protocol::account::{AuditKind, AuditNote, AuditPage};
use brocket_protocol::id::UserId;
use brocket_service::{Admin, ApiError, Json, Query};
use brocket_store::gateway::AuditFilter;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::audit;
use crate::state::{App, store_failure};

const MOST_A_PAGE: u32 = 500;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(audit_list))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    kind: Option<AuditKind>,
    #[param(value_type = Option<String>)]
    user_id: Option<UserId>,
    /// The `next` of the page before.
    before: Option<String>,
    /// 1 to 500; by default 50.
    limit: Option<u32>,
}

/// Read the audit log, newest first (admin)
#[utoipa::path(get, path = "/api/audit", tag = "Users", params(Wanted), responses((status = 200, body = AuditPage)))]
async fn audit_list(
    State(app): State<App>,
    _: Admin,
    Query(wanted): Query<Wanted>,
) -> Result<Json<AuditPage>, ApiError> {
    let limit = wanted.limit.unwrap_or(50);
    if !(1..=MOST_A_PAGE).contains(&limit) {
        return Err(ApiError::unprocessable(format!("`limit` must be 1 to {MOST_A_PAGE}.")));
    }
    let filter = AuditFilter { kind: wanted.kind, user: wanted.user_id, before: wanted.before };
    let mut entries = app.accounts.store.audit_entries(&filter, limit + 1).await.map_err(store_failure)?;
    let has_more = entries.len() > limit as usize;
    entries.truncate(limit as usize);
    let next = entries.last().filter(|_| has_more).map(|last| last.id.clone());
    Ok(Json(AuditPage { entries, next }))
}

pub(super) async fn from_runtime(State(app): State<App>, Json(notes): Json<Vec<AuditNote>>) -> Result<(), ApiError> {
    audit::add(&app.accounts.store, notes).await.map_err(store_failure)
}
