//! OpenAI's Chat Completions protocol, as the many servers that imitate it speak it.

mod calls;
mod decode;
mod encode;
mod wire;

use brocket_protocol::message::Delta;

use self::decode::Decoder;
pub(crate) use self::encode::encode;
use crate::endpoint::Endpoint;
use crate::response::Body;
use crate::{Error, Reply, refusal};

pub(crate) const ROUTE: &str = "/chat/completions";

pub(crate) async fn read(
    endpoint: &Endpoint<'_>,
    body: Body,
    sent_bytes: usize,
    on_delta: &mut (dyn FnMut(Delta) + Send),
) -> Result<Reply, Error> {
    let wrong_url = |found: &str| Error::WrongUrl { url: endpoint.shown(), found: found.into() };
    let mut decoder = Decoder::new(endpoint, on_delta);
    match body {
        Body::Html => return Err(wrong_url("it answers with an HTML page")),
        Body::Json(whole) => {
            decoder.push(&whole)?;
            if !decoder.has_begun() {
                return Err(wrong_url("its JSON answer has no choices"));
            }
        }
        Body::Events(mut events) => {
            let mut any_event = false;
            loop {
                let Some(event) = events.next().await? else {
                    if decoder.has_finished() {
                        break;
                    }
                    return Err(match any_event {
                        true => Error::Cut("the stream ended early".into()),
                        false => Error::Unreadable(format!("{} sent neither events nor JSON", endpoint.shown())),
                    });
                };
                any_event = true;
                match (event.event.as_deref(), event.data.as_deref().unwrap_or_default().trim()) {
                    (Some("error"), data) => {
                        let report = serde_json::from_str(data).unwrap_or_else(|_| data.into());
                        return Err(refusal::of_body(endpoint, &report));
                    }
                    (Some("ping"), _) | (_, "") => {}
                    (_, "[DONE]") => break events.drain().await,
                    (_, data) => decoder.push(data.as_bytes())?,
                }
            }
        }
    }
    Ok(decoder.finish(sent_bytes))
}
