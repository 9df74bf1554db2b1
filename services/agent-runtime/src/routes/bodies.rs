//! Replies that are written as they are sent.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header;
use axum::response::{AppendHeaders, IntoResponse, Response};
use brocket_protocol::run::CancelAction;
use brocket_store::runtime::RunRow;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use crate::error::Result;
use crate::query::Selection;
use crate::{App, runs};

/// Clients take three missed heartbeats for a dead connection.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// A JSON array that is never whole in memory.
pub(super) fn json_array(items: impl Iterator<Item = Vec<u8>> + Send + 'static) -> Response {
    let items =
        items.enumerate().flat_map(|(index, item)| (index > 0).then(|| b",".to_vec()).into_iter().chain([item]));
    let pieces = [b"[".to_vec()].into_iter().chain(items).chain([b"]".to_vec()]);
    let body = Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>)));
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

/// One page of a list that is in memory, with the offset of the next if there is one.
pub(super) fn page(all: &[impl Serialize], (limit, offset): (u32, u32), selection: &Selection) -> Response {
    let (start, end) = (offset as usize, offset as usize + limit as usize);
    let items: Vec<_> = all.iter().take(end).skip(start).map(|item| selection.bytes(item)).collect();
    let next = (end < all.len()).then_some((header::HeaderName::from_static("x-pagination-next"), end));
    (AppendHeaders(next), json_array(items.into_iter())).into_response()
}

/// Sends `filler` whenever `pieces` is silent. A failure or a shutdown cuts the connection, which
/// makes clients reconnect; a clean close would look like the end.
pub(super) fn kept_alive(
    app: &App,
    pieces: impl Stream<Item = Result<Bytes>> + Send + 'static,
    filler: &'static str,
    mut cancel: CancelOnDrop,
) -> Body {
    // A token of its own, since each look at the shared one would take a lock that all streams want.
    let stopping = app.stopping.child_token();
    Body::from_stream(async_stream::stream! {
        let (mut pieces, mut stopped, mut silence) = (pin!(pieces), pin!(stopping.cancelled()), pin!(sleep(HEARTBEAT)));
        let cut = loop {
            silence.as_mut().reset(Instant::now() + HEARTBEAT);
            let piece = tokio::select! {
                biased;
                () = &mut stopped => break Some("the server is shutting down".to_owned()),
                piece = pieces.next() => piece,
                () = &mut silence => Some(Ok(Bytes::from_static(filler.as_bytes()))),
            };
            match piece {
                Some(Ok(piece)) => yield Ok(piece),
                Some(Err(error)) => {
                    tracing::warn!(%error, "cannot go on with a reply");
                    break Some(error.to_string());
                }
                None => break None,
            }
        };
        cancel.disarm();
        if let Some(cause) = cut {
            yield Err(std::io::Error::other(cause));
        }
    })
}

/// Cancels a run when its client goes away.
pub(super) struct CancelOnDrop(Option<(Arc<App>, RunRow)>);

impl CancelOnDrop {
    pub(super) fn new(app: &Arc<App>, run: &RunRow, armed: bool) -> Self {
        Self(armed.then(|| (app.clone(), run.clone())))
    }

    fn disarm(&mut self) {
        self.0 = None;
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some((app, run)) = self.0.take().filter(|(app, _)| !app.stopping.is_cancelled()) {
            tokio::spawn(async move {
                if let Err(error) = runs::cancel(&app, &run.thread, Some(run.id), CancelAction::Interrupt).await {
                    tracing::warn!(run_id = %run.id, %error, "cannot cancel a run whose client has left");
                }
            });
        }
    }
}
