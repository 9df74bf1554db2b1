//! The embeddings route of OpenAI's API, which other servers have too.

use serde::Deserialize;
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::{Error, refusal};

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    /// Some servers leave it out, and keep the order.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// In the order of the texts.
pub(crate) fn read(endpoint: &Endpoint<'_>, body: &[u8], count: usize) -> Result<Vec<Vec<f32>>, Error> {
    let items = serde_json::from_slice::<Answer>(body).map(|answer| answer.data).ok();
    let Some(mut items) = items.filter(|items| items.first().is_some_and(|first| !first.embedding.is_empty())) else {
        let answer: Value = serde_json::from_slice(body).unwrap_or_default();
        return Err(match answer["error"] {
            Value::Null => Error::WrongUrl { url: endpoint.shown(), found: "its answer holds no embedding".into() },
            _ => refusal::of_body(endpoint, &answer),
        });
    };
    if items.len() != count || items.iter().any(|item| item.embedding.len() != items[0].embedding.len()) {
        return Err(Error::Unreadable(format!("it is not {count} embeddings of one length")));
    }
    items.sort_by_key(|item| item.index);
    Ok(items.into_iter().map(|item| item.embedding).collect())
}
