//! The values of references and conditions at one point of a run.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::expression::{Expression, Local, Operator, Path, Root};
use crate::fault::{kind_of, suggest};
use crate::limits::{Allowance, Excess, MAX_VALUE_BYTES};
use crate::template::Template;

static NULL: Value = Value::Null;

/// What a step, or one item or round of it, has made.
#[derive(Debug, Clone)]
pub(crate) struct Product<'a> {
    pub output: Cow<'a, Value>,
    pub files: Cow<'a, [String]>,
}

/// Why an expression has no value.
#[derive(Debug)]
pub(crate) enum Gap {
    /// It reads this step, which was skipped.
    Skipped(String),
    Missing(String),
    Wrong(String),
}

impl From<Excess> for Gap {
    fn from(excess: Excess) -> Self {
        Self::Wrong(format!("the value {}", excess.describe(MAX_VALUE_BYTES)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub inputs: &'a Map<String, Value>,
    pub uploads: &'a [String],
    /// The steps that are done. Any other that can be read was skipped.
    pub done: &'a HashMap<&'a str, Product<'a>>,
    pub locals: [Option<&'a Value>; 7],
}

impl<'a> Scope<'a> {
    pub fn with(mut self, local: Local, value: Option<&'a Value>) -> Self {
        self.locals[local as usize] = value;
        self
    }

    pub fn render(&self, template: &Template) -> Result<Value, Gap> {
        self.fill(template, &mut Allowance(MAX_VALUE_BYTES), 0)
    }

    /// Like `render`, with no copy of a whole reference and so no limit on its size.
    pub fn borrow(&self, template: &'a Template) -> Result<Cow<'a, Value>, Gap> {
        match template {
            Template::Whole(expression) => self.evaluate(expression),
            other => self.render(other).map(Cow::Owned),
        }
    }

    pub fn holds(&self, condition: &'a Template) -> Result<bool, Gap> {
        self.borrow(condition).map(|value| is_true(&value))
    }

    fn fill(&self, template: &Template, left: &mut Allowance, depth: usize) -> Result<Value, Gap> {
        Ok(match template {
            Template::Whole(expression) => {
                let value = self.evaluate(expression)?;
                left.weigh(&value, depth)?;
                value.into_owned()
            }
            Template::Text(parts) => {
                let mut text = String::new();
                for part in parts {
                    let value = self.evaluate(part)?;
                    left.weigh(&value, 0)?;
                    text += &as_text(&value);
                }
                text.into()
            }
            Template::List(items) => {
                Value::Array(items.iter().map(|item| self.fill(item, left, depth + 1)).collect::<Result<_, _>>()?)
            }
            Template::Object(fields) => {
                let filled = fields.iter().map(|(key, field)| Ok((key.clone(), self.fill(field, left, depth + 1)?)));
                Value::Object(filled.collect::<Result<_, Gap>>()?)
            }
        })
    }

    fn evaluate(&self, expression: &'a Expression) -> Result<Cow<'a, Value>, Gap> {
        let (operator, left, right) = match expression {
            Expression::Literal(value) => return Ok(Cow::Borrowed(value)),
            Expression::Path(path) => return self.look_up(path),
            Expression::Not(inner) => return Ok(Cow::Owned((!is_true(&*self.evaluate(inner)?)).into())),
            Expression::Length(inner) => return length(&*self.evaluate(inner)?).map(|count| Cow::Owned(count.into())),
            Expression::Binary(operator, left, right) => (*operator, self.evaluate(left), || self.evaluate(right)),
        };
        let answer = match operator {
            Operator::Otherwise => {
                return match left {
                    Ok(value) if !value.is_null() => Ok(value),
                    Err(Gap::Wrong(cause)) => Err(Gap::Wrong(cause)),
                    _ => right(),
                };
            }
            Operator::Or => is_true(&*left?) || is_true(&*right()?),
            Operator::And => is_true(&*left?) && is_true(&*right()?),
            Operator::Equal => is_same(&*left?, &*right()?),
            Operator::Unequal => !is_same(&*left?, &*right()?),
            Operator::Less => order(&*left?, &*right()?)?.is_lt(),
            Operator::AtMost => order(&*left?, &*right()?)?.is_le(),
            Operator::Greater => order(&*left?, &*right()?)?.is_gt(),
            Operator::AtLeast => order(&*left?, &*right()?)?.is_ge(),
            Operator::In => is_in(&*left?, &*right()?)?,
        };
        Ok(Cow::Owned(answer.into()))
    }

    fn look_up(&self, path: &Path) -> Result<Cow<'a, Value>, Gap> {
        let step = |id: &String| self.done.get(id.as_str()).ok_or_else(|| Gap::Skipped(id.clone()));
        let among = |files: &[String]| descend(&files.into(), path).cloned().map(Cow::Owned);
        let value = match &path.root {
            Root::Input(name) => self.inputs.get(name).unwrap_or(&NULL),
            Root::Output(id) => &*step(id)?.output,
            Root::Local(local) => self.locals[*local as usize].unwrap_or(&NULL),
            Root::Files(id) => return among(&step(id)?.files),
            Root::Uploads => return among(self.uploads),
        };
        descend(value, path).map(Cow::Borrowed)
    }
}

fn descend<'v>(value: &'v Value, path: &Path) -> Result<&'v Value, Gap> {
    path.keys.iter().try_fold(value, |value, key| {
        let found = match (value, key.parse::<isize>()) {
            (Value::Object(fields), _) => fields.get(key).ok_or_else(|| {
                format!("there is no field `{key:.64}`{}", suggest(key, fields.keys().take(100).map(String::as_str)))
            }),
            (Value::Array(items), Ok(index)) => {
                let from_start =
                    if index < 0 { items.len().checked_add_signed(index) } else { Some(index.unsigned_abs()) };
                from_start
                    .and_then(|index| items.get(index))
                    .ok_or_else(|| format!("the list's length is {}", items.len()))
            }
            (other, _) => Err(format!("{} has no field `{key:.64}`", kind_of(other))),
        };
        found.map_err(|cause| Gap::Missing(format!("`{}` has no value: {cause}", path.text)))
    })
}

pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

fn length(value: &Value) -> Result<usize, Gap> {
    match value {
        Value::String(text) => Ok(text.chars().count()),
        Value::Array(items) => Ok(items.len()),
        Value::Object(fields) => Ok(fields.len()),
        other => Err(Gap::Wrong(format!("{} has no length", kind_of(other)))),
    }
}

fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

pub(crate) fn is_same(left: &Value, right: &Value) -> bool {
    left == right || order(left, right).is_ok_and(Ordering::is_eq)
}

fn order(left: &Value, right: &Value) -> Result<Ordering, Gap> {
    let order = match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        // Large whole numbers, such as ids, lose their last digits as floats.
        (Value::Number(left), Value::Number(right)) => match left.as_i128().zip(right.as_i128()) {
            Some((left, right)) => Some(left.cmp(&right)),
            None => left.as_f64().partial_cmp(&right.as_f64()),
        },
        _ => None,
    };
    order.ok_or_else(|| Gap::Wrong(format!("{} cannot be compared with {}", kind_of(left), kind_of(right))))
}

fn is_in(part: &Value, whole: &Value) -> Result<bool, Gap> {
    match (part, whole) {
        (_, Value::Array(items)) => Ok(items.iter().any(|item| is_same(item, part))),
        (Value::String(part), Value::String(text)) => Ok(text.contains(part.as_str())),
        (Value::String(key), Value::Object(fields)) => Ok(fields.contains_key(key)),
        _ => Err(Gap::Wrong(format!("{} cannot be looked for in {}", kind_of(part), kind_of(whole)))),
    }
}
