//! Reading `agent.yaml`.

use std::fmt::Display;
use std::ops::RangeInclusive;

use brocket_guest::text;
use brocket_protocol::program::{PROGRAM_MANIFEST, ProgramManifest, ProgramRuntime};

use crate::Settings;

const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 40;
/// With `agent_` before it, a name must fit the 64 characters that providers give a tool's.
const LONGEST_NAME: usize = 48;
const MODEL_AGENTS: [&str; 6] = ["general-purpose", "bash", "researcher", "coder", "analyst", "reporter"];
const LONGEST_TIMEOUT: f64 = 3600.0;

pub(super) fn parse(bytes: &[u8], settings: &Settings) -> Result<ProgramManifest, String> {
    read(bytes).and_then(|manifest| check(manifest, settings)).map_err(|cause| format!("{PROGRAM_MANIFEST}: {cause}."))
}

fn read(bytes: &[u8]) -> Result<ProgramManifest, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it has more than {} KiB", MAX_BYTES >> 10));
    }
    let (text, ..) = text::detect(bytes).ok_or("it is not text")?.decode(bytes);
    let mut options = serde_saphyr::Options::default();
    (options.with_snippet, options.strict_booleans, options.leading_zero_numbers_as_strings) = (false, true, true);
    let budget = options.budget.get_or_insert_default();
    // The last two count what aliases stand for.
    (budget.max_depth, budget.max_nodes, budget.max_total_scalar_bytes) = (MAX_DEPTH, MAX_BYTES / 2, MAX_BYTES * 2);
    // Text that was copied from a web page is indented with no-break spaces.
    serde_saphyr::from_str_with_options(&text.replace('\u{a0}', " "), options)
        .map_err(|cause| format!("{:.500}", cause.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}

fn check(mut manifest: ProgramManifest, settings: &Settings) -> Result<ProgramManifest, String> {
    check_name(&manifest.name)?;
    manifest.entry = manifest.entry.replace('\\', "/").trim_start_matches("./").to_owned();
    manifest.description = manifest.description.trim().to_owned();
    within("the length of `version`", Some(manifest.version.chars().count()), 1..=64)?;
    within("the length of `description`", Some(manifest.description.chars().count()), 1..=1024)?;
    within("`limits.timeout_seconds`", manifest.limits.timeout_seconds, 0.01..=LONGEST_TIMEOUT)?;
    within("`limits.memory_mb`", manifest.limits.memory_mb, 1..=settings.memory_mb)?;
    within("`limits.cpu_seconds`", manifest.limits.cpu_seconds, 1..=100_000)?;
    let is_wasm = manifest.runtime == ProgramRuntime::Wasm;
    // A module's open files are the manager's own.
    within("`limits.open_files`", manifest.limits.open_files, 8..=if is_wasm { 256 } else { 65_536 })?;
    within("`max_concurrent`", manifest.max_concurrent, 1..=10_000)?;
    if is_wasm && manifest.ready_handshake {
        return Err("`ready_handshake` is not for `wasm`, whose modules are ready once they are compiled".into());
    }
    if manifest.state.is_none() && manifest.state_keys.is_some() {
        return Err("`state_keys` needs `state: read-only` or `state: read-write`".into());
    }
    Ok(manifest)
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    if !is_plain || name.len() > LONGEST_NAME || !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        Err(format!(
            "`name` must be 1 to {LONGEST_NAME} lower-case letters, digits, hyphens or underscores, and start with a \
             letter or a digit"
        ))
    } else if MODEL_AGENTS.contains(&name) {
        Err(format!("the name `{name}` is that of a built-in agent"))
    } else {
        Ok(())
    }
}

fn within<T: PartialOrd + Display>(what: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<(), String> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(format!("{what} is {value}, and must be from {} to {}", range.start(), range.end())),
        None => Ok(()),
    }
}
