//! JSON whose strings hold references. Only the workflow's own text is read for them, so data never becomes one.

use serde_json::Value;

use crate::expression::{Expression, Path, expected};

const OPEN: &str = "${{";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Template {
    /// A fixed value, or a string that is one reference and takes the type of its value.
    Whole(Expression),
    Text(Vec<Expression>),
    List(Vec<Self>),
    Object(Vec<(String, Self)>),
}

impl Template {
    pub fn fixed(value: Value) -> Self {
        Self::Whole(Expression::Literal(value))
    }

    /// `check` hears of each reference and each mistake, with the field that has it.
    pub fn read(value: &Value, field: &str, check: &mut dyn FnMut(&str, Result<&Path, String>)) -> Self {
        match value {
            Value::String(text) => Self::checked(Self::of_text(text), field, check),
            Value::Array(items) => {
                let read = |(index, item)| Self::read(item, &format!("{field:.100}[{index}]"), check);
                Self::List(items.iter().enumerate().map(read).collect())
            }
            Value::Object(fields) => {
                let read = |(key, inner): (&String, _)| {
                    (key.clone(), Self::read(inner, &format!("{field:.100}.{key:.100}"), check))
                };
                Self::Object(fields.iter().map(read).collect())
            }
            other => Self::fixed(other.clone()),
        }
    }

    /// For a field that is never text, where `${{ }}` may be left out.
    pub fn read_bare(value: &Value, field: &str, check: &mut dyn FnMut(&str, Result<&Path, String>)) -> Self {
        let Value::String(text) = value else { return Self::read(value, field, check) };
        let text = text.trim();
        let inner = text.strip_prefix(OPEN).and_then(|rest| rest.strip_suffix("}}")).unwrap_or(text);
        let read = Expression::read(inner).and_then(|(expression, rest)| match rest {
            "" => Ok(Self::Whole(expression)),
            rest => Err(expected("an operator", rest)),
        });
        let hint = if inner.contains("{{") { ". Write one expression, with no braces inside it" } else { "" };
        Self::checked(read.map_err(|cause| cause + hint), field, check)
    }

    fn checked(read: Result<Self, String>, field: &str, check: &mut dyn FnMut(&str, Result<&Path, String>)) -> Self {
        let template = read.unwrap_or_else(|cause| {
            check(field, Err(cause));
            Self::fixed(Value::Null)
        });
        match &template {
            Self::Whole(whole) => whole.each_path(&mut |path| check(field, Ok(path))),
            Self::Text(parts) => parts.iter().for_each(|part| part.each_path(&mut |path| check(field, Ok(path)))),
            Self::List(_) | Self::Object(_) => {}
        }
        template
    }

    fn of_text(mut text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        while !text.is_empty() {
            let (plain, reference) = text.split_once(OPEN).map_or((text, None), |(plain, rest)| (plain, Some(rest)));
            refuse_other_syntax(plain)?;
            parts.extend((!plain.is_empty()).then(|| Expression::Literal(plain.into())));
            let Some(reference) = reference else { break };
            let (expression, rest) = Expression::read(reference)?;
            text = rest.strip_prefix("}}").ok_or_else(|| expected("`}}`", rest))?;
            parts.push(expression);
        }
        Ok(if parts.len() == 1 { Self::Whole(parts.remove(0)) } else { Self::Text(parts) })
    }
}

/// Another tool's way to write a reference would otherwise reach the agent as text, with no word of warning.
fn refuse_other_syntax(plain: &str) -> Result<(), String> {
    let mut openings = ["{{", "${"].into_iter().flat_map(|open| plain.split(open).skip(1)).map(str::trim_start);
    match openings.find(|after| after.starts_with("steps.") || after.starts_with("inputs.")) {
        Some(after) => {
            Err(format!("write a reference as `${{{{ {:.64} }}}}`", after.split('}').next().unwrap_or(after).trim()))
        }
        None => Ok(()),
    }
}
