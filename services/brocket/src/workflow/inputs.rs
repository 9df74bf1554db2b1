//! The values of `--input`.

use std::path::Path;

use anyhow::{Context, Result, bail};
use brocket_protocol::Object;
use brocket_workflow::{InputKind, Workflow};
use serde_json::Value;

pub enum Given {
    Typed(Object),
    /// Its type is the one that the workflow declares.
    Text {
        name: String,
        text: String,
    },
}

impl Given {
    pub fn read(argument: &str) -> Result<Self> {
        let json = match (argument.strip_prefix('@'), argument.split_once('=')) {
            (Some(file), _) => super::source::read_text(Path::new(file))?,
            _ if argument.trim_start().starts_with('{') => argument.to_owned(),
            (None, Some((name, text))) => return Ok(Self::Text { name: name.trim().into(), text: text.into() }),
            (None, None) => {
                bail!("--input takes NAME=VALUE, a JSON object, or @FILE. `{argument:.60}` is none of them.")
            }
        };
        serde_json::from_str(&json)
            .map(Self::Typed)
            .with_context(|| format!("--input {argument:.60} is not a JSON object"))
    }
}

/// Text that does not fit its type stays text, for the workflow's own check to name. A list grows with each repeat.
pub fn gather(workflow: &Workflow, given: &[Given]) -> Object {
    let mut inputs = Object::new();
    for argument in given {
        let (name, text) = match argument {
            Given::Text { name, text } => (name, text.as_str()),
            Given::Typed(values) => {
                inputs.extend(values.clone());
                continue;
            }
        };
        let kind = workflow.inputs().iter().find(|(declared, _)| declared == name).map(|(_, input)| input.kind);
        let value = match (kind.unwrap_or_default(), serde_json::from_str(text.trim())) {
            (InputKind::Array | InputKind::Files, read) => {
                let mut items = inputs.get(name).and_then(Value::as_array).cloned().unwrap_or_default();
                items.extend(if let Ok(Value::Array(listed)) = read { listed } else { vec![text.into()] });
                items.into()
            }
            (InputKind::Boolean, _) if let Ok(flag) = text.trim().to_lowercase().parse() => Value::Bool(flag),
            (InputKind::String | InputKind::File, _) | (_, Err(_)) => text.into(),
            (_, Ok(value)) => value,
        };
        inputs.insert(name.clone(), value);
    }
    inputs
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_takes_the_declared_type() {
        let declared = "{zip: {}, n: {type: number}, on: {type: boolean}, tags: {type: array}, bad: {type: integer}}";
        let workflow = Workflow::from_text(&format!("inputs: {declared}\nsteps: [{{id: a, agent: b}}]")).unwrap();
        let given = ["zip=123", "n=1.5", "on=True", "tags=a=b", "tags=[1, 2]", "bad=1,5", r#"{"more": "x=y"}"#];
        let inputs = gather(&workflow, &given.map(|argument| Given::read(argument).unwrap()));
        let expected = json!({"zip": "123", "n": 1.5, "on": true, "tags": ["a=b", 1, 2], "bad": "1,5", "more": "x=y"});
        assert_eq!(Value::from(inputs), expected);
    }
}
