//! Opening a shell in a thread's sandbox.

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{RawQuery, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use brocket_protocol::terminal::{MAX_MESSAGE_BYTES, OpenTerminal, TerminalCommand, TerminalEvent};
use brocket_service::user::{header_token, require_same_origin, session_cookie};
use brocket_service::{ApiError, Query};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::{OwnedThread, ThreadPath};
use crate::state::App;
use crate::terminal;

/// OpenAPI has no place for a WebSocket's messages but among the schemas.
#[derive(OpenApi)]
#[openapi(components(schemas(TerminalCommand, TerminalEvent)))]
struct Messages;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Messages::openapi()).routes(routes!(terminal_open))
}

/// Open a shell in the thread's sandbox, as a WebSocket
///
/// Binary messages are the bytes typed and printed. Text messages are `TerminalCommand` to the server, and
/// `TerminalEvent` from it.
#[utoipa::path(get, path = "/api/threads/{thread_id}/terminal", tag = "Terminal", params(ThreadPath, OpenTerminal),
    responses((status = 101, description = "The WebSocket")))]
async fn terminal_open(
    State(app): State<App>,
    thread: OwnedThread,
    _checked: Query<OpenTerminal>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    // The guard checks the origin of writes only. This is a GET, and any page can open a WebSocket.
    let credential = match header_token(&headers) {
        Some(token) => token,
        None => require_same_origin(&headers).map(|()| session_cookie(&headers).unwrap_or_default())?,
    };
    let upgrade = upgrade.map_err(|_| {
        ApiError::bad_request("This route is a WebSocket. Behind a proxy, pass the Upgrade and Connection headers on.")
    })?;
    let path = thread.at_manager(&format!("/terminal?user={}&{}", thread.owner, query.unwrap_or_default()));
    let credential = credential.to_owned();
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(move |socket| terminal::relay(app, path, credential, socket)))
}
