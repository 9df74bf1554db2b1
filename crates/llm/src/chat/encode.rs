//! Writes a request.

use std::borrow::Cow;
use std::sync::Arc;

use brocket_protocol::Object;
use brocket_protocol::message::AiMessage;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::dialogue::{Answer, Dialogue, Entry};
use crate::endpoint::Endpoint;
use crate::options::Options;
use crate::quirks::Quirks;
use crate::{Request, content, tool_list};

/// What Gemini takes in place of a signature, on a call that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
struct Payload<'a> {
    #[serde(flatten)]
    options: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Arc<RawValue>>,
    messages: Vec<Message<'a>>,
    #[serde(flatten)]
    limit: Object,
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
        content: Option<&'a str>,
        #[serde(flatten)]
        fields: Option<Cow<'a, Object>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(flatten)]
    fields: Option<Cow<'a, Object>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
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
            [Part::Text { text }] => text.serialize(serializer),
            parts => parts.serialize(serializer),
        }
    }
}

pub fn encode(endpoint: &Endpoint, request: &Request, dialogue: &Dialogue, options: Options) -> Vec<u8> {
    let system = Some(request.system).filter(|system| !system.trim().is_empty());
    let mut messages: Vec<_> = system.map(|content| Message::System { content }).into_iter().collect();
    for entry in &dialogue.entries {
        match entry {
            Entry::User(parts) => messages.push(user(parts)),
            Entry::Assistant(answer) => {
                messages.push(assistant(answer, &endpoint.quirks));
                let results =
                    answer.calls.iter().map(|call| Message::Tool { tool_call_id: &call.id, content: call.result });
                messages.extend(results);
            }
        }
    }
    let tools = tool_list::encode(
        endpoint,
        request,
        |tool, parameters| json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": parameters}}),
    );
    let payload = Payload { options: options.fields, tools, messages, limit: options.limit };
    serde_json::to_vec(&payload).expect("every key of the payload is a string")
}

fn user<'a>(given: &[content::Part<'a>]) -> Message<'a> {
    let mut parts = Vec::new();
    for part in given {
        match (parts.last_mut(), part) {
            (Some(Part::Text { text }), content::Part::Text(more)) => text.to_mut().extend(["\n\n", more]),
            (_, content::Part::Text(text)) => parts.push(Part::Text { text: Cow::Borrowed(text) }),
            (_, content::Part::Image(image)) => parts.push(Part::ImageUrl { image_url: Image { url: image.url() } }),
        }
    }
    Message::User { content: Parts(parts) }
}

fn assistant<'a>(answer: &'a Answer, quirks: &Quirks) -> Message<'a> {
    let calls = answer.calls.iter().map(|call| Call {
        id: &call.id,
        function: Function { name: &call.name, arguments: call.arguments() },
        fields: call.fields.map(Cow::Borrowed),
    });
    let mut tool_calls: Vec<_> = calls.collect();
    if quirks.demands_signatures
        && let Some(Call { fields: fields @ None, .. }) = tool_calls.first_mut()
    {
        let signature = json!({"google": {"thought_signature": UNSIGNED}});
        fields.get_or_insert_default().to_mut().insert("extra_content".into(), signature);
    }
    let mut fields = answer.native.map(|native| Cow::Borrowed(&native.fields));
    let reasoning = fields.as_ref().and_then(|fields| fields.get(AiMessage::REASONING));
    if quirks.demands_reasoning && reasoning.is_none_or(|text| text == "") {
        // An empty text counts as none.
        fields.get_or_insert_default().to_mut().insert(AiMessage::REASONING.into(), " ".into());
    }
    Message::Assistant { content: answer.text.as_deref(), fields, tool_calls }
}
