use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::terminal::{MAX_MESSAGE_BYTES, OpenTerminal};
use brocket_service::{Path, Query};

use super::App;
use crate::terminal;

#[derive(serde::Deserialize)]
pub(super) struct Owner {
    user: Option<UserId>,
}

pub(super) async fn open(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Query(open): Query<OpenTerminal>,
    Query(Owner { user }): Query<Owner>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .max_message_size(MAX_MESSAGE_BYTES)
        .on_upgrade(move |socket| terminal::serve(shared, (id, user), open, socket))
}
