//! A whole reply, and the rules for it that hold whichever protocol carried it.

use brocket_protocol::Object;
use brocket_protocol::message::{AiMessage, InvalidToolCall, Native, ToolCall};
use serde_json::Value;
use uuid::Uuid;

/// A reply is stored and sent inside other JSON, whose readers have nesting limits of their own.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// Its `body.id` is empty: the caller names it.
    pub message: AiMessage,
    pub native: Native,
}

/// Short enough for OpenAI, which allows a call's id 40 characters.
pub(crate) fn new_call_key() -> String {
    format!("call_{}", Uuid::new_v4().simple())
}

pub(crate) fn is_shallow(value: &Value) -> bool {
    fn within(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| within(item, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.values().all(|field| within(field, levels - 1)),
            _ => true,
        }
    }
    within(value, MAX_DEPTH)
}

/// Files a call as one to run or one to refuse. `cut` says that the token limit ended the reply in it.
pub(crate) fn add_call(message: &mut AiMessage, id: String, name: String, args: String, cut: bool) {
    match read_arguments(&name, &args, cut) {
        Ok(args) => message.tool_calls.push(ToolCall { name, args, id }),
        Err(error) => message.invalid_tool_calls.push(InvalidToolCall { name, args, id, error }),
    }
}

/// The error is addressed to the model.
fn read_arguments(name: &str, args: &str, cut: bool) -> Result<Object, String> {
    if name.trim().is_empty() {
        return Err("The call names no tool. Call again with the name of one of the tools offered.".into());
    }
    match serde_json::from_str(args) {
        Ok(value) if !is_shallow(&value) => Err(format!("The arguments are nested more than {MAX_DEPTH} levels deep.")),
        Ok(Value::Object(args)) => Ok(args),
        Ok(Value::Null) => Ok(Object::new()),
        Ok(_) => Err("The arguments are not a JSON object. Call again with an object of named arguments.".into()),
        Err(_) if cut => Err("The arguments were cut off at the output token limit. Call again with less in \
                              them: write a long file in several parts."
            .into()),
        Err(_) if args.trim().is_empty() => Ok(Object::new()),
        Err(cause) => Err(format!("The arguments are not valid JSON ({cause}). Call again with valid JSON.")),
    }
}
