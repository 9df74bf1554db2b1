//! Writes a request. A message depends only on the turns up to it, so each request repeats the bytes
//! of the one before and provider caches hit.

use std::borrow::Cow;
use std::collections::HashSet;

use brocket_protocol::Object;
use brocket_protocol::message::{AiMessage, Content, Native};
use serde::Serialize;
use serde_json::{Value, json};

use crate::endpoint::Endpoint;
use crate::{Request, ToolSpec, Turn};

const MAX_ID_LENGTH: usize = 40;
const MAX_NAME_LENGTH: usize = 64;

#[derive(Serialize)]
struct Payload<'a> {
    #[serde(flatten)]
    options: Object,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Parts<'a>,
    },
    Assistant {
        content: Option<Cow<'a, str>>,
        #[serde(flatten)]
        fields: Option<&'a Object>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(flatten)]
    fields: Option<&'a Object>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: String,
}

/// A plain string unless there is an image, since not every server takes a list.
struct Parts<'a>(Vec<Part<'a>>);

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: Image<'a> },
}

#[derive(Serialize)]
struct Image<'a> {
    url: Cow<'a, str>,
}

impl Serialize for Parts<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [] => "(empty message)".serialize(serializer),
            [Part::Text { text }] => text.serialize(serializer),
            parts => parts.serialize(serializer),
        }
    }
}

impl<'a> Parts<'a> {
    fn add(&mut self, part: Part<'a>) {
        match (self.0.last_mut(), part) {
            (_, Part::Text { text }) if text.is_empty() => {}
            (Some(Part::Text { text }), Part::Text { text: more }) => text.to_mut().extend(["\n\n", &more]),
            (_, part) => self.0.push(part),
        }
    }
}

pub fn encode(endpoint: &Endpoint, request: &Request) -> Vec<u8> {
    let model = endpoint.model;
    let mut transcript =
        Transcript { messages: vec![Message::System { content: request.system }], ids: HashSet::new() };
    for turn in &request.turns {
        match turn {
            Turn::User(Content::Text(text)) => transcript.add_user([Part::Text { text: text.into() }]),
            Turn::User(Content::Blocks(blocks)) => {
                transcript.add_user(blocks.iter().map(|block| part_of(block, model.supports_vision)));
            }
            Turn::Note(text) => transcript.add_user([Part::Text { text: text.as_ref().into() }]),
            Turn::Assistant { message, native, results } => {
                transcript.add_assistant(message, native.filter(|native| native.model == model.name), results);
            }
        }
    }
    let tools = request.tools.iter().map(|function| Tool { function }).collect();
    let payload = Payload { options: options(endpoint), tools, messages: transcript.messages };
    serde_json::to_vec(&payload).expect("every key of the payload is a string")
}

fn options(endpoint: &Endpoint) -> Object {
    let model = endpoint.model;
    // OpenAI's reasoning models refuse the old name, and several other servers ignore the new one.
    let host = endpoint.url.host_str().unwrap_or_default();
    let is_openai = host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    let ours = [
        ("model", json!(model.model)),
        ("stream", json!(true)),
        ("stream_options", json!({"include_usage": true})),
        (limit, json!(model.max_tokens)),
        ("temperature", json!(model.temperature)),
    ];
    let mut options: Object = ours.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    options.extend(model.extra_body.clone());
    options.retain(|name, value| !value.is_null() && name != "messages" && name != "tools");
    options
}

struct Transcript<'a> {
    messages: Vec<Message<'a>>,
    /// The call ids given out so far.
    ids: HashSet<Cow<'a, str>>,
}

impl<'a> Transcript<'a> {
    /// Turns in a row become one message, because some chat templates demand that roles alternate.
    fn add_user(&mut self, parts: impl IntoIterator<Item = Part<'a>>) {
        if !matches!(self.messages.last(), Some(Message::User { .. })) {
            self.messages.push(Message::User { content: Parts(Vec::new()) });
        }
        if let Some(Message::User { content }) = self.messages.last_mut() {
            parts.into_iter().for_each(|part| content.add(part));
        }
    }

    fn add_assistant(&mut self, message: &'a AiMessage, native: Option<&'a Native>, results: &'a [Cow<str>]) {
        if matches!(self.messages.last(), Some(Message::System { .. } | Message::Assistant { .. })) {
            self.add_user([Part::Text { text: "(continue)".into() }]);
        }
        let valid =
            message.tool_calls.iter().map(|call| (&call.id, &call.name, serde_json::to_string(&call.args).ok()));
        // Servers parse the arguments in the history, so broken ones would fail every later request.
        let invalid = message.invalid_tool_calls.iter().map(|call| (&call.id, &call.name, None));
        let calls = valid.chain(invalid).map(|(key, name, arguments)| {
            let native = native.and_then(|native| native.calls.iter().find(|call| call.key == *key));
            Call {
                id: self.unused_id(native.and_then(|call| call.id.as_deref()), key),
                function: Function { name: acceptable_name(name), arguments: arguments.unwrap_or_else(|| "{}".into()) },
                fields: native.map(|call| &call.fields),
            }
        });
        let tool_calls: Vec<_> = calls.collect();
        let ids: Vec<_> = tool_calls.iter().map(|call| call.id.clone()).collect();
        let content = Some(message.body.content.text()).filter(|text| !text.trim().is_empty());
        let content = content.or_else(|| ids.is_empty().then(|| "(no answer)".into()));
        self.messages.push(Message::Assistant { content, fields: native.map(|native| &native.fields), tool_calls });
        for (position, tool_call_id) in ids.into_iter().enumerate() {
            let result = results.get(position).map(AsRef::as_ref).filter(|result: &&str| !result.is_empty());
            self.messages.push(Message::Tool { tool_call_id, content: result.unwrap_or("(no output)") });
        }
    }

    /// The provider's own id, else Brocket's key, else (a client may have made the key up) a number.
    fn unused_id(&mut self, native: Option<&'a str>, key: &'a str) -> Cow<'a, str> {
        let key = Some(key).filter(|key| is_plain(key, MAX_ID_LENGTH));
        let mut given = native.into_iter().chain(key).map(Cow::Borrowed);
        let mut number = self.ids.len();
        loop {
            let id = given.next().unwrap_or_else(|| {
                number += 1;
                format!("call_{number}").into()
            });
            if self.ids.insert(id.clone()) {
                return id;
            }
        }
    }
}

fn is_plain_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

fn is_plain(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len()) && text.chars().all(is_plain_character)
}

/// A model can invent a name that its own server then refuses in the history.
fn acceptable_name(name: &str) -> Cow<'_, str> {
    match name {
        "" => "unnamed".into(),
        _ if is_plain(name, MAX_NAME_LENGTH) => name.into(),
        _ => name.chars().take(MAX_NAME_LENGTH).map(|c| if is_plain_character(c) { c } else { '_' }).collect(),
    }
}

fn part_of(block: &Value, vision: bool) -> Part<'_> {
    if let Some(text) = block.as_str().or_else(|| block["text"].as_str()) {
        return Part::Text { text: text.into() };
    }
    let is_image = matches!(block["type"].as_str(), Some("image" | "image_url"));
    match is_image.then(|| image_url(block)).flatten() {
        Some(url) if vision => Part::ImageUrl { image_url: Image { url } },
        _ if is_image => Part::Text { text: "[An image is attached here, which this model cannot see.]".into() },
        _ => Part::Text { text: "[Something is attached here that this model cannot read.]".into() },
    }
}

/// Reads OpenAI's, LangChain's and Anthropic's image blocks, all of which clients send.
fn image_url(block: &Value) -> Option<Cow<'_, str>> {
    let source = block.get("image_url").or_else(|| block.get("source")).unwrap_or(block);
    if let Some(url) = source.as_str().or_else(|| source["url"].as_str()) {
        return Some(url.into());
    }
    let first = |names: &[&str]| names.iter().find_map(|name| source[name].as_str());
    let (kind, data) = (first(&["mime_type", "mimeType", "media_type"])?, first(&["base64", "data"])?);
    Some(format!("data:{kind};base64,{data}").into())
}
