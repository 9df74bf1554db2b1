//! Writing the audit log. No request's body goes in, since it may hold a key.

use std::time::Duration;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use brocket_protocol::account::{AuditKind, AuditNote};
use brocket_protocol::id::UserId;
use brocket_service::User;
use brocket_service::user::AsAdmin;
use brocket_store::StoreError;
use brocket_store::gateway::GatewayStore;
use uuid::Uuid;

use crate::state::App;

const RETENTION: Duration = Duration::from_hours(365 * 24);
const MOST_DETAIL_CHARS: usize = 500;
/// The settings that members change. The admins' are known by their guard.
const OWN_SETTINGS: [&str; 3] = ["/api/skills", "/api/agents", "/api/threads/{thread_id}/network"];
/// An admin's routes that change no setting, or that write a fuller entry themselves.
const NOT_SETTINGS: [&str; 8] = [
    "/api/auth/links",
    "/api/invitations",
    "/api/invitations/{invitation_id}",
    "/api/model-test",
    "/api/models/{name}/test",
    "/api/search/test",
    "/api/users",
    "/api/users/{user_id}",
];

pub(crate) async fn add(store: &GatewayStore, mut notes: Vec<AuditNote>) -> Result<(), StoreError> {
    for note in &mut notes {
        note.detail = note.detail.chars().take(MOST_DETAIL_CHARS).collect();
    }
    store.add_audit(&notes, RETENTION).await
}

/// For what has been done already. If the entry cannot be stored, it goes to the server's log.
pub(crate) async fn record(store: &GatewayStore, user: UserId, kind: AuditKind, detail: impl Into<String>) {
    let note = AuditNote { id: Uuid::now_v7().to_string(), user, kind, detail: detail.into() };
    if let Err(error) = add(store, vec![note.clone()]).await {
        tracing::error!(%error, %user, ?kind, detail = ?note.detail, "this is missing from the audit log");
    }
}

/// A layer that records each change of a setting.
pub(crate) async fn watch(State(app): State<App>, user: User, mut request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if request.method().is_safe() || NOT_SETTINGS.contains(&route) {
        return next.run(request).await;
    }
    let is_own = OWN_SETTINGS.iter().any(|prefix| route.starts_with(prefix));
    let (detail, as_admin) = (format!("{} {}", request.method(), request.uri().path()), AsAdmin::default());
    request.extensions_mut().insert(as_admin.clone());
    let response = next.run(request).await;
    if response.status().is_success() && (is_own || as_admin.0.get().is_some()) {
        record(&app.accounts.store, user.id, AuditKind::Setting, detail).await;
    }
    response
}
