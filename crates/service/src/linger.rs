//! Reading to the end of a body that was refused.
//!
//! Closing a socket with unread data resets it, and most clients write their whole body before they
//! read. Without this, they would see a broken pipe instead of the 401 or 413 that says why.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;

const LIMIT: Duration = Duration::from_secs(30);

pub(crate) fn wrap(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    // A client that waits for `100 Continue` sends nothing until the body is first read.
    let sending = !request.headers().contains_key(header::EXPECT);
    request.map(|body| Body::new(Lingering { body, sending }))
}

struct Lingering {
    body: Body,
    sending: bool,
}

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        self.sending = !matches!(polled, Poll::Ready(None | Some(Err(_))));
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if self.sending
            && !self.body.is_end_stream()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let mut body = std::mem::take(&mut self.body);
            runtime.spawn(tokio::time::timeout(LIMIT, async move { while let Some(Ok(_)) = body.frame().await {} }));
        }
    }
}
