//! Reads a run's stream.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};

use crate::within;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub id: Option<String>,
    pub name: String,
    pub data: Value,
}

impl Event {
    pub fn is_last(&self) -> bool {
        self.name == "end" || self.name == "error"
    }
}

/// One connection. Nothing is read from it but on demand.
pub struct Events {
    frames: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// Everything read so far.
    pub seen: Vec<Event>,
    /// The `Content-Location`: `/threads/T/runs/R`.
    pub run: String,
}

impl Events {
    pub async fn of(response: reqwest::Response) -> Self {
        let status = response.status();
        assert!(status.is_success(), "No stream but {status}: {}", response.text().await.unwrap_or_default());
        let run = response.headers().get("content-location").and_then(|run| run.to_str().ok());
        let run = run.unwrap_or_default().to_owned();
        Self { frames: SseByteStream::new(response.bytes_stream()).boxed(), seen: Vec::new(), run }
    }

    /// `None` once the connection has closed or broken.
    pub async fn next(&mut self) -> Option<&Event> {
        let frame = match within("the next event", self.frames.next()).await? {
            Ok(frame) => frame,
            Err(sse_stream::Error::Body(_)) => {
                self.frames = futures_util::stream::empty().boxed();
                return None;
            }
            Err(cause) => panic!("The stream is not SSE: {cause}"),
        };
        let data = frame.data.unwrap_or_default();
        let data = serde_json::from_str(&data).unwrap_or_else(|cause| panic!("{data:?} is not JSON: {cause}"));
        self.seen.push(Event { id: frame.id, name: frame.event.unwrap_or_default(), data });
        self.seen.last()
    }

    /// Reads up to the next event that is `wanted`.
    pub async fn until(&mut self, wanted: impl Fn(&Event) -> bool) -> Event {
        while let Some(event) = self.next().await {
            if wanted(event) {
                return event.clone();
            }
        }
        panic!("The stream closed without the awaited event. It held: {:#?}", self.seen)
    }

    /// Reads until the connection closes, and returns all that it carried.
    pub async fn all(mut self) -> Vec<Event> {
        while self.next().await.is_some() {}
        self.seen
    }
}
