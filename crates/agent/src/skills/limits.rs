//! Enforces the `allowed-tools` of the active skills.

use brocket_protocol::message::ToolCall;
use brocket_protocol::policy::{CommandRule, ToolPolicy, Verdict};
use brocket_protocol::skill::{ActiveSkill, SKILLS};
use brocket_skills::tools::{names, split};

use super::{ACTIVATE, FIND};
use crate::context::shelf;
use crate::{State, policy};

/// They reach no further than the conversation, and few skills think of naming them.
const ALWAYS: [&str; 7] =
    [ACTIVATE, FIND, "ask_clarification", "present_files", "search_history", "tool_search", "write_todos"];
/// A skill's own files, and results that were too long to show, can always be read.
const READABLE: [&str; 2] = [SKILLS, shelf::FOLDER];

/// Why the call may not be made. What any of the limiting skills allows is allowed, but the model cannot
/// widen a limit that the person chose.
pub(crate) fn refusal(state: &State, call: &ToolCall) -> Option<String> {
    let mut limiting: Vec<_> = state.skills.active.iter().filter(|skill| skill.allowed_tools.is_some()).collect();
    if limiting.iter().any(|skill| skill.named) {
        limiting.retain(|skill| skill.named);
    }
    if limiting.is_empty() || ALWAYS.contains(&call.name.as_str()) || reads_instructions(call) {
        return None;
    }
    let allowed: Vec<_> = limiting.iter().flat_map(|skill| entries(skill)).collect();
    (!allows(&allowed, call)).then(|| {
        format!(
            "Not run: the active skill {} allows only these tools: {}. Keep to them, or tell the user what you needed.",
            limiting.iter().map(|skill| skill.name.as_str()).collect::<Vec<_>>().join(" with "),
            if allowed.is_empty() { "none".to_owned() } else { allowed.join(", ") },
        )
    })
}

fn entries(skill: &ActiveSkill) -> impl Iterator<Item = &str> {
    skill.allowed_tools.iter().flatten().chain(&skill.tools).map(String::as_str)
}

fn reads_instructions(call: &ToolCall) -> bool {
    let Some(path) = call.args.get("path").and_then(|path| path.as_str()).map(std::path::Path::new) else {
        return false;
    };
    call.name == "read_file"
        && READABLE.iter().any(|folder| path.starts_with(folder))
        && path.iter().all(|name| name != "..")
}

/// Commands are judged as the tool policy judges them, so that none can ride behind an allowed one.
fn allows(allowed: &[&str], call: &ToolCall) -> bool {
    let patterns = allowed.iter().filter(|entry| names(entry, &call.name)).map(|entry| split(entry).1);
    let rule = |pattern: Option<&str>| Some(CommandRule { pattern: pattern?.to_owned(), verdict: Verdict::Allow });
    let Some(commands) = patterns.map(rule).collect() else { return true };
    policy::verdict(&ToolPolicy { default: Verdict::Deny, commands, ..ToolPolicy::default() }, call) == Verdict::Allow
}
