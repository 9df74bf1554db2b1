//! What a model is asked, in terms that belong to no provider.

use std::borrow::Cow;

use brocket_protocol::message::{AiMessage, Content, Native};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// A hash that covers `tools`. With it, they are encoded once for many requests.
    pub tools_key: Option<&'a str>,
    pub turns: Vec<Turn<'a>>,
    /// `None` leaves it to the model's settings and the provider.
    pub thinking: Option<bool>,
    /// Such as `low` or `high`.
    pub effort: Option<&'a str>,
    /// The room that the window leaves for the reply. It can only lower a limit that is sent anyway.
    pub max_output: Option<u32>,
    /// The same for all the requests that share a prefix. Without one, no caching is asked for.
    pub cache_key: Option<&'a str>,
    /// Images go out as placeholders.
    pub blind: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Turn<'a> {
    User(&'a Content),
    /// Something that the harness tells the model. It goes out in the user's role, because many
    /// servers allow `system` only first.
    Note(Cow<'a, str>),
    /// A reply with the results of its calls, so that no call can be left unpaired: one result for
    /// each of `tool_calls`, then one for each of `invalid_tool_calls`.
    Assistant {
        message: &'a AiMessage,
        native: Option<&'a Native>,
        results: Vec<Cow<'a, str>>,
    },
}
