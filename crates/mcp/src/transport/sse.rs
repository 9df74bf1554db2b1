//! The HTTP and SSE transport of protocol version 2024-11-05, which rmcp does not have.
//!
//! Everything from the server comes on one stream, whose first event names the URL to post to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::{Sse, SseStream};
use url::Url;

use super::{MAX_MESSAGE_BYTES, Said, Web};

const EVENTS: &str = "text/event-stream";

pub(crate) struct Legacy {
    web: Web,
    endpoint: Url,
    events: BoxStream<'static, Sse>,
}

impl Legacy {
    pub(crate) async fn open(web: Web) -> Result<Self, Said> {
        let response = web.send(|client| client.get(web.url.clone()).header(ACCEPT, EVENTS)).await?;
        if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(EVENTS.as_bytes())) {
            return Err(Said("The URL gives no stream of events".into()));
        }
        let (base, mut events) = (response.url().clone(), events_of(response));
        let endpoint = loop {
            let event =
                events.next().await.ok_or_else(|| Said("The stream ended before it named an endpoint".into()))?;
            if event.event.as_deref() == Some("endpoint") {
                break base.join(event.data.as_deref().unwrap_or_default()).ok();
            }
        };
        let endpoint = endpoint.filter(|endpoint| endpoint.origin() == base.origin());
        let endpoint =
            endpoint.ok_or_else(|| Said("It names an endpoint on another host, which is not called".into()))?;
        Ok(Self { web, endpoint, events })
    }
}

/// They end at the first fault, and at an event that is too large.
fn events_of(response: reqwest::Response) -> BoxStream<'static, Sse> {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counted = unparsed.clone();
    let bytes = response.bytes_stream().take_while(move |piece| {
        let size = piece.as_ref().map_or(0, |piece| piece.len());
        std::future::ready(counted.fetch_add(size, Ordering::Relaxed) + size <= MAX_MESSAGE_BYTES)
    });
    let events = SseStream::from_bytes_stream(bytes).scan((), move |(), event| {
        unparsed.store(0, Ordering::Relaxed);
        std::future::ready(event.ok())
    });
    events.boxed()
}

impl Transport<RoleClient> for Legacy {
    type Error = Said;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Said>> + Send + 'static {
        let (web, endpoint) = (self.web.clone(), self.endpoint.clone());
        async move { web.send(|client| client.post(endpoint.clone()).json(&message)).await.map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let Sse { event, data, .. } = self.events.next().await?;
            let data = data.filter(|_| event.is_none_or(|kind| kind == "message"));
            if let Some(Ok(message)) = data.map(|data| serde_json::from_str(&data)) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Said> {
        Ok(())
    }
}
