//! Writes a request.

use std::borrow::Cow;
use std::sync::Arc;

use brocket_protocol::Object;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::dialogue::{Dialogue, Entry, Piece};
use crate::endpoint::Endpoint;
use crate::options::Options;
use crate::{Request, content, tool_list};

#[derive(Serialize)]
struct Payload<'a> {
    #[serde(flatten)]
    options: Object,
    #[serde(skip_serializing_if = "str::is_empty")]
    instructions: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Arc<RawValue>>,
    input: Vec<Item<'a>>,
    #[serde(flatten)]
    limit: Object,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
        #[serde(flatten)]
        fields: Option<&'a Object>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: String,
        #[serde(flatten)]
        fields: Option<&'a Object>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Reasoning(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: Cow<'a, str>, detail: &'static str },
    OutputText { text: &'a str, annotations: [(); 0] },
}

pub fn encode(endpoint: &Endpoint, request: &Request, dialogue: &Dialogue, options: Options) -> Vec<u8> {
    let mut input = Vec::new();
    for entry in &dialogue.entries {
        match entry {
            Entry::User(parts) => {
                let content = Content::Parts(parts.iter().map(part).collect());
                input.push(Item::Message { role: "user", content, fields: None });
            }
            Entry::Assistant(answer) => {
                input.extend(answer.pieces().into_iter().map(item));
                let results =
                    answer.calls.iter().map(|call| Item::FunctionCallOutput { call_id: &call.id, output: call.result });
                input.extend(results);
            }
        }
    }
    let tools = tool_list::encode(endpoint, request, |tool, parameters| {
        // Left unsaid, `strict` makes every optional argument a required one.
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": parameters,
            "strict": false})
    });
    let (Options { fields, limit }, instructions) = (options, request.system);
    let payload = Payload { options: fields, instructions, tools, input, limit };
    serde_json::to_vec(&payload).expect("every key of the payload is a string")
}

fn part<'a>(part: &content::Part<'a>) -> Part<'a> {
    match part {
        content::Part::Text(text) => Part::InputText { text },
        content::Part::Image(image) => Part::InputImage { image_url: image.url(), detail: "auto" },
    }
}

fn item(piece: Piece<'_>) -> Item<'_> {
    match piece {
        Piece::Reasoning(item) => Item::Reasoning(item),
        Piece::Text(text, fields) => {
            // With an id it must have the whole form of an output, and without one some servers take only a string.
            let content = match fields.and_then(|fields| fields.get("id")) {
                Some(_) => Content::Parts(vec![Part::OutputText { text, annotations: [] }]),
                None => Content::Text(text),
            };
            Item::Message { role: "assistant", content, fields }
        }
        Piece::Call(call, fields) => {
            Item::FunctionCall { call_id: &call.id, name: &call.name, arguments: call.arguments(), fields }
        }
    }
}
