//! From the text that a person wrote, JSON or YAML, to a value.

use serde_json::Value;

use crate::fault::Faults;
use crate::limits::{Excess, MAX_DEPTH, MAX_TEXT_BYTES};

pub(crate) fn parse(text: &str) -> Result<Value, Faults> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Faults::one(format!("the workflow is larger than {} KiB", MAX_TEXT_BYTES >> 10)));
    }
    let text = plain_indentation(text.trim_start_matches('\u{feff}'));
    if text.trim().is_empty() {
        return Err(Faults::one("the workflow is empty: it needs `steps`"));
    }
    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    // Else `no`, `on` and `y` would not be text, nor a postcode such as 01234.
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    let budget = options.budget.get_or_insert_default();
    budget.max_depth = MAX_DEPTH;
    // These count what aliases stand for.
    (budget.max_nodes, budget.max_total_scalar_bytes) = (MAX_TEXT_BYTES / 2, MAX_TEXT_BYTES * 2);
    // JSON is YAML but for a few corners, such as escaped surrogate pairs. YAML goes first as it refuses a repeated key.
    serde_saphyr::from_str_with_options(&text, options).or_else(|cause| {
        let said = cause.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        match serde_json::from_str(&text) {
            Ok(value) if !said.contains("duplicate") => Ok(value),
            _ if said.contains("recursion limit") => {
                Err(Faults::one(format!("the workflow {}", Excess::Depth.describe(MAX_TEXT_BYTES))))
            }
            _ => Err(Faults::one(format!("it cannot be read as YAML or JSON: {said}{}", hint(&text, &cause)))),
        }
    })
}

/// Text copied from a web page is indented with no-break spaces, which YAML would take for part of a key.
fn plain_indentation(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| {
        let rest = line.trim_start_matches([' ', '\u{a0}', '-']);
        line[..line.len() - rest.len()].replace('\u{a0}', " ") + &rest.replace(":\u{a0}", ": ")
    });
    lines.collect()
}

fn hint(text: &str, cause: &serde_saphyr::Error) -> &'static str {
    let line = cause.location().and_then(|place| text.lines().nth(usize::try_from(place.line()).ok()?.checked_sub(1)?));
    match line {
        Some(line) if line.contains("${{") => ". Put quotes around a value that has `${{ }}`",
        Some(line) if line.contains("{{") => ". A reference is written `${{ steps.ID.output }}`",
        _ => "",
    }
}
