//! What is wrong with a workflow or its inputs, and where.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

const MOST_FAULTS: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// Such as "step `count`, `retry.max_attempts`". Empty for the workflow as a whole.
    pub place: String,
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.place.is_empty() {
            out.write_str(&self.message)
        } else {
            write!(out, "{}: {}", self.place, self.message)
        }
    }
}

/// Shown one a line.
#[derive(Debug, Clone, Default, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.lines().join("\n"))]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    pub fn lines(&self) -> Vec<String> {
        self.0.iter().map(Fault::to_string).collect()
    }

    pub(crate) fn one(message: impl fmt::Display) -> Self {
        let mut faults = Self::default();
        faults.add("", "", message);
        faults
    }

    pub(crate) fn add(&mut self, part: &str, field: &str, message: impl fmt::Display) {
        let place = match (part, field) {
            (part, "") => part.to_owned(),
            ("", field) => format!("`{field:.100}`"),
            (part, field) => format!("{part}, `{field:.100}`"),
        };
        let fault = Fault { place, message: format!("{:.600}", message.to_string()) };
        if !self.is_full() && !self.0.contains(&fault) {
            self.0.push(fault);
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() >= MOST_FAULTS
    }

    pub(crate) fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    /// Reads `value` as a `T`, or notes why it is none.
    pub(crate) fn read<T: DeserializeOwned>(&mut self, part: &str, value: &Value) -> Option<T> {
        let cause = match serde_path_to_error::deserialize(value) {
            Ok(read) => return Some(read),
            Err(cause) => cause,
        };
        let field = cause.path().to_string();
        self.add(part, field.trim_matches('.'), plain_words(&cause.inner().to_string()));
        None
    }
}

fn plain_words(said: &str) -> String {
    for (opening, kind) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((name, known)) = said.strip_prefix(opening).and_then(|rest| rest.rsplit_once("`, expected ")) {
            return format!("there is no such {kind}{}", suggest(name, known.split('`').skip(1).step_by(2)));
        }
    }
    const WORDS: [(&str, &str); 6] = [
        ("invalid type: ", "found "),
        ("invalid value: ", "found "),
        ("expected u32", "expected a whole number"),
        ("expected f64", "expected a number"),
        ("sequence", "list"),
        ("missing field", "it needs"),
    ];
    WORDS.iter().fold(said.to_owned(), |said, (term, words)| said.replace(term, words))
}

/// The end of a sentence about an unknown name: the nearest known one, or else what there is.
pub(crate) fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let fold = |text: &str| format!("{text:.64}").to_lowercase();
    let name = fold(name);
    let likeness = known.iter().map(|other| (strsim::jaro_winkler(&name, &fold(other)), other));
    match likeness.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, nearest)) => format!(". Did you mean `{nearest:.64}`?"),
        None if known.is_empty() => String::new(),
        None => {
            let listed: Vec<_> = known.iter().take(20).map(|other| format!("`{other:.64}`")).collect();
            format!(" (there are: {}{})", listed.join(", "), if known.len() > 20 { ", …" } else { "" })
        }
    }
}

pub(crate) fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
