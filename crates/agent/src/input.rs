//! Reads what clients write: a run's input, a state update, a steering message.

use std::collections::HashSet;
use std::sync::Arc;

use brocket_protocol::Object;
use brocket_protocol::depth;
use brocket_protocol::journal::{MessageWrite, Update};
use brocket_protocol::message::{
    AiMessage, Body, Content, InvalidToolCall, Message, ToolCall, ToolMessage, ToolStatus,
};
use brocket_protocol::values::Todo;
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::Uuid;

use crate::State;
use crate::projection::call_ids;

pub const MAX_MESSAGES: usize = 10_000;
const MAX_ARTIFACTS: usize = 10_000;
const MAX_TODOS: usize = 100;
const MAX_TODO_CHARS: usize = 1000;
const MAX_OWN_KEYS: usize = 100;
const MAX_CALLS: usize = 1000;
const MAX_ID_BYTES: usize = 256;
pub const MAX_TITLE_CHARS: usize = 500;
/// Arguments that come as text are parsed here, past the limit on a request's nesting.
const MAX_ARGUMENT_DEPTH: usize = 32;
/// As the id of a removal, it stands for every message.
pub const REMOVE_ALL: &str = "__remove_all__";
/// Keys that follow from the journal. Clients send them back when they echo a state.
const DERIVED: [&str; 13] = [
    "active_skills",
    "tasks",
    "outputs",
    "uploaded_files",
    "snapshot",
    "file_changes",
    "token_usage",
    "context_usage",
    "compaction",
    "sources",
    "recalled",
    "__interrupt__",
    "__error__",
];

/// `None` if nothing is written.
pub fn update(values: Option<&Value>, state: &State) -> Result<Option<Update>, String> {
    let mut other = match values {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::Object(fields)) => fields.clone(),
        Some(_) => return Err("The input must be an object, such as {\"messages\": [\"Hello\"]}.".into()),
    };
    other.retain(|key, _| !DERIVED.contains(&key.as_str()));
    let messages = messages(other.shift_remove("messages").unwrap_or_default())?;
    check_removals(&messages, state)?;
    let title: Option<String> = field(&mut other, "title")?;
    if title.as_ref().is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS) {
        return Err(format!("`title` has more than {MAX_TITLE_CHARS} characters."));
    }
    let artifacts: Option<Vec<String>> = field(&mut other, "artifacts")?;
    if artifacts.as_ref().is_some_and(|paths| paths.len() > MAX_ARTIFACTS) {
        return Err(format!("`artifacts` has more than {MAX_ARTIFACTS} paths."));
    }
    let todos: Option<Vec<Todo>> = field(&mut other, "todos")?;
    todos.as_deref().map_or(Ok(()), check_todos)?;
    let new_keys = other.keys().filter(|key| !state.rest.other.contains_key(*key)).count();
    if state.rest.other.len() + new_keys > MAX_OWN_KEYS || other.keys().any(|key| key.len() > MAX_ID_BYTES) {
        return Err(format!(
            "A state has at most {MAX_OWN_KEYS} keys of your own, of up to {MAX_ID_BYTES} bytes each."
        ));
    }
    let update = Update { messages, title, artifacts, todos, other };
    Ok((update != Update::default()).then_some(update))
}

pub(crate) fn check_todos(todos: &[Todo]) -> Result<(), String> {
    if todos.len() > MAX_TODOS || todos.iter().any(|todo| todo.content.chars().count() > MAX_TODO_CHARS) {
        return Err(format!("`todos` has at most {MAX_TODOS} items, of up to {MAX_TODO_CHARS} characters each."));
    }
    Ok(())
}

fn check_removals(writes: &[MessageWrite], state: &State) -> Result<(), String> {
    if !writes.iter().any(|write| matches!(write, MessageWrite::Remove(_))) {
        return Ok(());
    }
    let mut known: HashSet<_> = state.places_of(writes).into_keys().collect();
    for write in writes {
        match write {
            MessageWrite::Remove(id) if !known.contains(id.as_str()) => {
                return Err(format!("The thread has no message with the id {id:?} to remove."));
            }
            other => known.extend(other.id()),
        }
    }
    Ok(())
}

/// Only what a person says can steer a run.
pub fn steering(sent: Value) -> Result<Update, String> {
    let messages = messages(sent)?;
    let human = |write: &MessageWrite| matches!(write, MessageWrite::Put(put) if matches!(**put, Message::Human(_)));
    if messages.is_empty() || !messages.iter().all(human) {
        return Err("`messages` must be one or more messages of the user.".into());
    }
    Ok(Update { messages, ..Update::default() })
}

fn messages(sent: Value) -> Result<Vec<MessageWrite>, String> {
    let listed = match sent {
        Value::Null => Vec::new(),
        Value::Array(listed) => listed,
        one => vec![one],
    };
    if listed.len() > MAX_MESSAGES {
        return Err(format!("At most {MAX_MESSAGES} messages can be written at once."));
    }
    let read = |(index, sent)| message(sent).map_err(|cause| format!("Message {}: {cause}", index + 1));
    listed.into_iter().enumerate().map(read).collect()
}

fn message(sent: Value) -> Result<MessageWrite, String> {
    let mut fields = as_object(sent)?;
    let (role, kind) = (field::<String>(&mut fields, "role")?, field::<String>(&mut fields, "type")?);
    let role = role.or(kind).ok_or("it has neither `role` nor `type`.")?;
    let id = field::<String>(&mut fields, "id")?.filter(|id| !id.is_empty());
    if id.as_ref().is_some_and(|id| id.len() > MAX_ID_BYTES) {
        return Err(format!("`id` has more than {MAX_ID_BYTES} bytes."));
    }
    let lower = role.to_lowercase();
    let message = match lower.trim_end_matches("chunk").trim_end_matches("message") {
        "remove" => {
            let id = id.ok_or("a removal needs the `id` of a message.")?;
            return Ok(if id == REMOVE_ALL { MessageWrite::RemoveAll } else { MessageWrite::Remove(id) });
        }
        "user" | "human" => Message::Human(body(id, fields)?),
        "system" | "developer" => Message::System(body(id, fields)?),
        "assistant" | "ai" => Message::Ai(reply(id, fields)?),
        "tool" => Message::Tool(ToolMessage {
            tool_call_id: field(&mut fields, "tool_call_id")?.ok_or("a tool message needs `tool_call_id`.")?,
            status: field(&mut fields, "status")?.unwrap_or(ToolStatus::Success),
            artifact: field(&mut fields, "artifact")?,
            body: body(id, fields)?,
        }),
        _ => {
            let role: String = role.chars().take(40).collect();
            return Err(format!("{role:?} is not a role. Use user, assistant, system or tool."));
        }
    };
    Ok(MessageWrite::Put(Arc::new(message)))
}

/// Brings the spellings of a message to one.
fn as_object(sent: Value) -> Result<Object, String> {
    let pair = |role, content| Object::from_iter([("role".into(), role), ("content".into(), content)]);
    match sent {
        Value::String(_) => Ok(pair("user".into(), sent)),
        Value::Array(items) => match <[Value; 2]>::try_from(items) {
            Ok([role, content]) => Ok(pair(role, content)),
            Err(_) => Err("a list must be [role, text].".into()),
        },
        Value::Object(mut fields) if fields.contains_key("lc") => {
            let class = field::<Vec<String>>(&mut fields, "id")?.and_then(|mut path| path.pop());
            let mut kwargs: Object = field(&mut fields, "kwargs")?.unwrap_or_default();
            kwargs.insert("type".into(), class.into());
            Ok(kwargs)
        }
        Value::Object(fields) => Ok(fields),
        _ => Err("it must be a text, [role, text] or an object.".into()),
    }
}

fn body(id: Option<String>, mut fields: Object) -> Result<Body, String> {
    let content = match fields.shift_remove("content").unwrap_or_default() {
        Value::Null => Content::default(),
        Value::String(text) => Content::Text(text),
        Value::Array(blocks) => Content::Blocks(blocks),
        _ => return Err("`content` must be a text or a list of blocks.".into()),
    };
    let (name, response_metadata) = (field(&mut fields, "name")?, field(&mut fields, "response_metadata")?);
    let mut additional_kwargs: Object = field(&mut fields, "additional_kwargs")?.unwrap_or_default();
    additional_kwargs.extend(fields);
    let id = id.unwrap_or_else(|| Uuid::new_v4().to_string());
    Ok(Body { id, content, name, additional_kwargs, response_metadata: response_metadata.unwrap_or_default() })
}

fn reply(id: Option<String>, mut fields: Object) -> Result<AiMessage, String> {
    let mut reply = AiMessage { usage_metadata: field(&mut fields, "usage_metadata")?, ..AiMessage::default() };
    fields.shift_remove("tool_call_chunks");
    for key in ["tool_calls", "invalid_tool_calls"] {
        for call in field::<Vec<Object>>(&mut fields, key)?.unwrap_or_default() {
            add_call(&mut reply, call)?;
        }
    }
    let mut seen = HashSet::new();
    if !call_ids(&reply).all(|id| seen.insert(id)) {
        return Err("two of its tool calls have the same id.".into());
    }
    if seen.len() > MAX_CALLS {
        return Err(format!("it has more than {MAX_CALLS} tool calls."));
    }
    Ok(AiMessage { body: body(id, fields)?, ..reply })
}

/// Takes LangChain's shape and OpenAI's.
fn add_call(reply: &mut AiMessage, mut call: Object) -> Result<(), String> {
    let id = field(&mut call, "id")?.unwrap_or_else(|| format!("call_{}", Uuid::new_v4().simple()));
    let error: Option<String> = field(&mut call, "error")?;
    let mut call = field(&mut call, "function")?.unwrap_or(call);
    let name = field(&mut call, "name")?.unwrap_or_default();
    match call.shift_remove("args").or_else(|| call.shift_remove("arguments")).unwrap_or_default() {
        Value::Null => reply.tool_calls.push(ToolCall { name, args: Object::new(), id }),
        Value::Object(args) => reply.tool_calls.push(ToolCall { name, args, id }),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(Value::Object(args)) if error.is_none() && args.values().all(|arg| depth(arg) < MAX_ARGUMENT_DEPTH) => {
                reply.tool_calls.push(ToolCall { name, args, id });
            }
            _ => {
                let error = error.unwrap_or_else(|| "The arguments cannot be read as a JSON object.".into());
                reply.invalid_tool_calls.push(InvalidToolCall { name, args: text, id, error });
            }
        },
        _ => return Err("a tool call's arguments must be an object.".into()),
    }
    Ok(())
}

/// Takes a field out. Null counts as absent.
fn field<T: DeserializeOwned>(fields: &mut Object, key: &str) -> Result<Option<T>, String> {
    serde_json::from_value(fields.shift_remove(key).unwrap_or_default()).map_err(|cause| {
        let cause: String = cause.to_string().chars().take(200).collect();
        format!("`{key}` is wrong: {cause}.")
    })
}
