//! Reads a response's body, with limits on its silence and its size, as a series of JSON texts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use sse_stream::{Sse, SseByteStream};
use tokio::time::timeout;

use crate::error::{Error, root_cause};

const MAX_EVENT_MIB: usize = 16;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// Skipped byte by byte, since a chunk can end inside it.
const BOM: &[u8] = "\u{feff}".as_bytes();

type Chunks = BoxStream<'static, Result<Bytes, Error>>;

/// What a body turned out to be. Servers label bodies wrongly, so the first byte decides.
pub(crate) enum Body {
    Events(Events),
    Json(Bytes),
    Html,
}

impl Body {
    pub async fn open(response: reqwest::Response, patience: Duration) -> Result<Self, Error> {
        let unread = Arc::new(AtomicUsize::new(0));
        let mut chunks = bounded_chunks(response, patience, unread.clone());
        let first = loop {
            let chunk = chunks.try_next().await?.ok_or_else(|| Error::Cut("the body was empty".into()))?;
            if let Some(start) = chunk.iter().position(|byte| !byte.is_ascii_whitespace() && !BOM.contains(byte)) {
                break chunk.slice(start..);
            }
        };
        match first[0] {
            b'<' => Ok(Self::Html),
            b'{' | b'[' => {
                let mut whole = BytesMut::from(first);
                while let Some(chunk) = chunks.try_next().await? {
                    whole.extend_from_slice(&chunk);
                }
                Ok(Self::Json(whole.freeze()))
            }
            _ => {
                // Some servers leave out the blank line after their last event.
                let closing = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
                let chunks = stream::iter([Ok(first)]).chain(chunks).chain(closing).boxed();
                Ok(Self::Events(Events { events: SseByteStream::new(chunks), unread }))
            }
        }
    }
}

pub(crate) struct Events {
    events: SseByteStream<Chunks>,
    /// Bytes received since the last whole event.
    unread: Arc<AtomicUsize>,
}

impl Events {
    pub async fn next(&mut self) -> Result<Option<Sse>, Error> {
        let event = self.events.try_next().await.map_err(|error| match error {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(|cause| Error::Cut(cause.to_string()), |error| *error)
            }
            other => Error::Unreadable(other.to_string()),
        })?;
        self.unread.store(0, Relaxed);
        Ok(event)
    }

    /// Reads to the end, without which the connection cannot be used again. The end normally comes
    /// with the last event; a server that lingers is waited for in the background.
    pub async fn drain(mut self) {
        let rest = async move { while let Ok(Some(_)) = self.next().await {} };
        let reading = tokio::spawn(timeout(Duration::from_secs(2), rest));
        timeout(Duration::from_millis(5), reading).await.ok();
    }
}

/// As much of a refusal's body as arrives, up to a bound.
pub(crate) async fn excerpt(mut response: reqwest::Response, patience: Duration) -> Vec<u8> {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    timeout(patience.min(Duration::from_secs(10)), reading).await.ok();
    body
}

fn bounded_chunks(response: reqwest::Response, patience: Duration, unread: Arc<AtomicUsize>) -> Chunks {
    let chunks = stream::try_unfold((response, unread), move |(mut response, unread)| async move {
        let chunk = timeout(patience, response.chunk()).await.map_err(|_| Error::Silent(patience))?;
        let Some(chunk) = chunk.map_err(|cause| Error::Cut(root_cause(&cause.without_url())))? else { return Ok(None) };
        if unread.fetch_add(chunk.len(), Relaxed) + chunk.len() > MAX_EVENT_MIB << 20 {
            return Err(Error::TooLarge { limit: MAX_EVENT_MIB, unit: "MiB in one event" });
        }
        Ok(Some((chunk, (response, unread))))
    });
    chunks.boxed()
}
