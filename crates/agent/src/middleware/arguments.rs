//! Mends the slips that models make in arguments, where only one thing can be meant.

use async_trait::async_trait;
use brocket_protocol::Object;
use serde_json::Value;

use super::{BRIEFING, Middleware, NextTool};
use crate::Run;
use crate::host::Halt;
use crate::tools::{Answer, Call};

pub(super) struct Arguments;

#[async_trait]
impl Middleware for Arguments {
    async fn around_tool(&self, run: &Run, mut call: Call, next: NextTool) -> Result<Answer, Halt> {
        if let Some(spec) = BRIEFING.tools.iter().find(|spec| spec.name == call.call.name) {
            mend(&mut call.call.args, &spec.parameters["properties"]);
        }
        next.call(run, call).await
    }
}

/// No argument that is a text is touched, so the tool policy judged what will run.
fn mend(args: &mut Object, properties: &Value) {
    args.retain(|_, value| !value.is_null());
    for (name, value) in args {
        let Some(text) = value.as_str().map(str::trim) else { continue };
        let mended = match properties[name]["type"].as_str() {
            Some("integer") => text.parse::<i64>().ok().map(Value::from),
            Some("boolean") => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            Some("array") => Some(Value::Array(serde_json::from_str(text).unwrap_or_else(|_| vec![text.into()]))),
            _ => None,
        };
        if let Some(mended) = mended {
            *value = mended;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_flags_and_lists_that_come_as_text_are_read() {
        let kinds = json!({"n": {"type": "integer"}, "b": {"type": "boolean"}, "one": {"type": "array"},
                           "two": {"type": "array"}, "s": {"type": "string"}});
        let sent = json!({"n": " 7", "b": "True", "one": "a", "two": "[\"a\", \"b\"]", "s": " 7", "gone": null});
        let mut args = sent.as_object().unwrap().clone();
        mend(&mut args, &kinds);
        assert_eq!(Value::from(args), json!({"n": 7, "b": true, "one": ["a"], "two": ["a", "b"], "s": " 7"}));
    }
}
