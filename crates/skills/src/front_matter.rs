//! The YAML at the top of a SKILL.md. People write it by hand, and other tools take much that is not quite YAML.

use brocket_protocol::Object;
use serde_json::Value;

const MAX_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 16;
/// The values that aliases may repeat. A few lines of them can stand for billions.
const MAX_ALIASED: usize = 500;

/// The front matter and the body, of a text whose lines end in `\n`.
pub(crate) fn split(text: &str) -> Result<(&str, &str), String> {
    let text = text.trim_start();
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().filter(|line| line.trim_end() == "---");
    let start =
        opening.ok_or("It must start with front matter: `name` and `description` between two lines of `---`.")?;
    let mut end = start.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok((&text[start.len()..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    Err("Its front matter has no closing line of `---`.".into())
}

/// A field that cannot be read is an error if it is `needed`, and is otherwise left out.
pub(crate) fn read(yaml: &str, needed: &[&str]) -> Result<Object, String> {
    if yaml.len() > MAX_BYTES {
        return Err(format!("Its front matter has more than {} KiB.", MAX_BYTES >> 10));
    }
    // Text copied from a web page has no-break spaces, which YAML would take for part of a key.
    let yaml = yaml.replace('\u{a0}', " ");
    if let Ok(fields) = parse(&yaml) {
        return Ok(fields);
    }
    let mut fields = Object::new();
    for entry in entries(&yaml) {
        let Some((key, value)) = key_and_value(entry) else {
            parse(entry).map_err(|cause| format!("Its front matter is not lines of `key: value`: {cause}."))?;
            continue;
        };
        let value = match parse(entry).map(|mut parsed| parsed.remove(key)) {
            Ok(Some(value)) => value,
            _ if is_plain(value) => value.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            Err(cause) if needed.contains(&key) => return Err(format!("`{key}` is not valid YAML: {cause}.")),
            _ => continue,
        };
        if fields.insert(key.to_owned(), value).is_some() && needed.contains(&key) {
            return Err(format!("Its front matter has `{key}` twice."));
        }
    }
    Ok(fields)
}

fn parse(yaml: &str) -> Result<Object, String> {
    let mut options = serde_saphyr::Options::default();
    (options.with_snippet, options.strict_booleans, options.leading_zero_numbers_as_strings) = (false, true, true);
    options.alias_limits.max_total_replayed_events = MAX_ALIASED;
    options.budget.get_or_insert_default().max_depth = MAX_DEPTH;
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Object::new()),
        Ok(_) => Err("it has a line with no key".into()),
        Err(cause) => {
            // Its line numbers count from the field, and would mislead.
            let said = cause.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            Err(said.split(" at line ").next().unwrap_or_default().chars().take(200).collect())
        }
    }
}

/// Each starts at a line that opens with a key.
fn entries(yaml: &str) -> Vec<&str> {
    let (mut entries, mut start, mut end) = (Vec::new(), 0, 0);
    for line in yaml.split_inclusive('\n') {
        if end > start && key_and_value(line).is_some() {
            entries.push(&yaml[start..end]);
            start = end;
        }
        end += line.len();
    }
    entries.push(&yaml[start..]);
    entries
}

fn key_and_value(entry: &str) -> Option<(&str, &str)> {
    let (key, value) = entry.split_once(':')?;
    let is_key =
        key.starts_with(char::is_alphabetic) && key.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    is_key.then_some((key, value))
}

/// Text that was meant as it stands, such as `Collector: errors`.
fn is_plain(value: &str) -> bool {
    let first_line = value.lines().next().unwrap_or_default().trim();
    let is_list = first_line.is_empty() && value.trim_start().starts_with('-');
    !is_list && !value.trim_start().starts_with(['[', '{', '"', '\'', '|', '>', '&'])
}
