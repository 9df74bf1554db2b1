//! What a SKILL.md says.

use brocket_protocol::Object;
use serde_json::Value;

use crate::{front_matter, tools};

pub const MANIFEST: &str = "SKILL.md";
pub const MAX_MANIFEST_BYTES: usize = 512 << 10;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
/// What is kept of a text that breaks its limit.
const KEPT_CHARS: usize = 4096;
const MAX_LISTED: usize = 100;
const MAX_ITEM_BYTES: usize = 200;
/// `/api/skills/NAME` is another route.
const RESERVED: [&str; 2] = ["custom", "install"];
/// How code and comments start and end in Markdown.
const ASIDES: [(&str, &str); 3] = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")];
/// A mistake in any other field does not keep a skill from loading.
const NEEDED: [&str; 6] = ["name", "description", "allowed-tools", "allowed_tools", "tools", "dependencies"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest {
    pub name: String,
    /// On one line.
    pub description: String,
    pub license: Option<String>,
    pub priority: i32,
    pub tools: Vec<String>,
    pub allowed_tools: Option<Vec<String>>,
    pub dependencies: Vec<String>,
    pub warnings: Vec<String>,
}

impl Manifest {
    /// The error is a sentence or two for a person.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_MANIFEST_BYTES {
            return Err(too_large());
        }
        Self::read(&tidy(text)).map_err(|cause| format!("{MANIFEST} cannot be used. {cause}"))
    }

    fn read(text: &str) -> Result<Self, String> {
        let (yaml, body) = front_matter::split(text)?;
        let (fields, mut warnings) = (front_matter::read(yaml, &NEEDED)?, Vec::new());
        let name = fields.get("name").and_then(scalar).ok_or("Its front matter has no `name`.")?;
        check_name(&name)?;
        let description = description(&fields, body, &mut warnings)?;
        let priority = fields.get("priority").filter(|it| !it.is_null()).map_or(Some(0), |it| scalar(it)?.parse().ok());
        if priority.is_none() {
            warnings.push("`priority` is not a whole number, so it counts as 0.".into());
        }
        let allowed = fields.get("allowed-tools").or(fields.get("allowed_tools")).filter(|it| !it.is_null());
        let allowed = allowed.map(|it| list(it).ok_or_else(|| not_a_list("allowed-tools"))).transpose()?;
        let allowed_tools = allowed.map(|written| tools::translate(&written, &mut warnings));
        let mut lenient = |key: &str| {
            let items = fields.get(key).map_or(Some(Vec::new()), list);
            warnings.extend(items.is_none().then(|| not_a_list(key) + " It is ignored."));
            items.unwrap_or_default()
        };
        let (wanted, mut dependencies) = (lenient("tools"), lenient("dependencies"));
        // Other tools list packages here, such as `pandas>=2`.
        for other in dependencies.extract_if(.., |name| check_name(name).is_err()) {
            warnings.push(format!("`dependencies` has {other:?}, which is no skill's name. It is ignored."));
        }
        Ok(Self {
            name,
            description,
            license: fields.get("license").and_then(scalar),
            priority: priority.unwrap_or_default(),
            tools: tools::translate(&wanted, &mut warnings),
            allowed_tools,
            dependencies,
            warnings,
        })
    }
}

/// The text of a SKILL.md without its front matter.
pub fn instructions(text: &str) -> String {
    let text = tidy(text);
    front_matter::split(&text).map_or(&*text, |(_, body)| body).trim().to_owned()
}

pub(crate) fn too_large() -> String {
    format!("{MANIFEST} has more than {} KiB. Move its details into other files.", MAX_MANIFEST_BYTES >> 10)
}

/// A name that passes is safe in a path and in a URL.
fn check_name(name: &str) -> Result<(), String> {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    if !(1..=MAX_NAME_CHARS).contains(&name.len()) || !name.chars().all(is_allowed) || name.starts_with('-') {
        let name: String = name.chars().take(80).collect();
        Err(format!("The name {name:?} must be 1 to {MAX_NAME_CHARS} lower-case letters, digits and inner hyphens."))
    } else if RESERVED.contains(&name) {
        Err(format!("The name {name:?} is reserved. Choose another."))
    } else {
        Ok(())
    }
}

fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

fn description(fields: &Object, body: &str, warnings: &mut Vec<String>) -> Result<String, String> {
    let text = match fields.get("description").map(prose).filter(|text| !text.is_empty()) {
        Some(text) => text,
        None => {
            warnings.push("It has no `description`, so its first paragraph stands in.".into());
            first_paragraph(body).ok_or("It has no `description`, and no text that could stand in for one.")?
        }
    };
    if text.chars().count() > MAX_DESCRIPTION_CHARS {
        warnings
            .push(format!("Its description has over {MAX_DESCRIPTION_CHARS} characters. The agent sees the start."));
    }
    Ok(one_line(&text))
}

/// YAML reads `[Draft]` as a list, and an indented `Use when: …` as a mapping.
fn prose(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(prose).collect::<Vec<_>>().join(", "),
        Value::Object(pairs) => pairs.iter().map(|(key, it)| format!("{key}: {} ", prose(it))).collect(),
        other => scalar(other).unwrap_or_default(),
    }
}

/// A heading serves only where there is nothing else.
fn first_paragraph(body: &str) -> Option<String> {
    let is_rule = |line: &str| line.chars().all(|it| "-=*_ ".contains(it));
    let is_prose = |line: &&str| !line.starts_with('#') && !is_rule(line);
    let lines = || {
        let mut closing = None;
        // Code and comments count as blank lines.
        body.lines().map(str::trim).map(move |line| {
            let opens = |(start, end): &(&str, &'static str)| Some((line.strip_prefix(start)?, *end));
            let Some((rest, end)) = closing.map(|end| (line, end)).or_else(|| ASIDES.iter().find_map(opens)) else {
                return line;
            };
            closing = (!rest.contains(end)).then_some(end);
            ""
        })
    };
    let paragraph: Vec<_> = lines().skip_while(|line| !is_prose(line)).take_while(is_prose).collect();
    let heading = || lines().filter_map(|line| line.strip_prefix('#')).map(|it| it.trim_matches(['#', ' '])).next();
    [paragraph.join(" ")].into_iter().chain(heading().map(Into::into)).find(|text| !one_line(text).is_empty())
}

fn one_line(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(KEPT_CHARS).collect()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(one_line(text)).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn not_a_list(key: &str) -> String {
    format!("`{key}` must be a list of at most {MAX_LISTED} names.")
}

/// A list, or a text with commas or spaces between its items. Neither counts inside brackets.
fn list(value: &Value) -> Option<Vec<String>> {
    let texts = match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(scalar).collect::<Option<_>>()?,
        Value::String(text) => vec![text.clone()],
        _ => return None,
    };
    let mut items = Vec::new();
    for text in &texts {
        let mut depth = 0_usize;
        let separates = |it: char| {
            depth = (depth + usize::from(it == '(')).saturating_sub(usize::from(it == ')'));
            depth == 0 && (it == ',' || it.is_whitespace())
        };
        items.extend(text.split(separates).filter(|item| !item.is_empty()).map(str::to_owned));
    }
    (items.len() <= MAX_LISTED && items.iter().all(|item| item.len() <= MAX_ITEM_BYTES)).then_some(items)
}
