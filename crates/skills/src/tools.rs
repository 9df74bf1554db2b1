//! The names that skills give tools, and Brocket's for them.

use brocket_protocol::mcp::ALIAS_PREFIX;

const SHELL: &str = "bash";
const OWN: [&str; 24] = [
    SHELL,
    "activate_skill",
    "ask_clarification",
    "find_skills",
    "glob",
    "grep",
    "ls",
    "memory_add",
    "memory_delete",
    "memory_search",
    "memory_update",
    "present_files",
    "read_file",
    "run_tasks",
    "run_workflow",
    "search_history",
    "str_replace",
    "task",
    "tool_search",
    "view_image",
    "web_fetch",
    "web_search",
    "write_file",
    "write_todos",
];
const FOREIGN: [(&str, &[&str]); 20] = [
    ("python_executor", &[SHELL]),
    ("pdf_reader", &["read_file", SHELL]),
    ("pandas_reader", &[SHELL]),
    ("matplotlib_plot", &[SHELL, "view_image"]),
    ("statistical_test", &[SHELL]),
    // Claude Code's.
    ("Read", &["read_file", "view_image", "ls"]),
    ("Write", &["write_file"]),
    ("Edit", &["str_replace"]),
    ("MultiEdit", &["str_replace"]),
    ("NotebookEdit", &["str_replace"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("Task", &["task", "run_tasks"]),
    ("Agent", &["task", "run_tasks"]),
    ("TodoWrite", &["write_todos"]),
    ("AskUserQuestion", &["ask_clarification"]),
    ("Skill", &["activate_skill"]),
    ("ToolSearch", &["tool_search"]),
    ("BashOutput", &[]),
    ("KillShell", &[]),
];

/// Brocket's names for these, each once. A name that it does not know stays, as it may be an MCP tool's.
pub(crate) fn translate(written: &[String], warnings: &mut Vec<String>) -> Vec<String> {
    let mut names = Vec::new();
    for entry in written {
        let (tool, pattern) = split(entry);
        let foreign = FOREIGN.iter().find(|(name, _)| name.eq_ignore_ascii_case(tool) && !is_own(tool));
        let own = OWN.iter().find(|name| name.eq_ignore_ascii_case(tool));
        let mut ours: Vec<String> = match (foreign, own) {
            (Some((_, ours)), _) => ours.iter().map(|name| (*name).to_owned()).collect(),
            (None, Some(name)) => vec![(*name).to_owned()],
            (None, None) => vec![of_mcp_server(tool).unwrap_or_else(|| tool.to_owned())],
        };
        match pattern.map(str::trim).filter(|pattern| !matches!(*pattern, "" | "*" | ":*")) {
            Some(pattern) if own == Some(&SHELL) => {
                let prefix = pattern.strip_suffix(":*").map(|prefix| format!("{} *", prefix.trim_end()));
                ours = vec![format!("{SHELL}({})", prefix.as_deref().unwrap_or(pattern))];
            }
            Some(_) => warnings.push(format!("Only bash takes a pattern, so {entry:?} stands for all of {tool}.")),
            None => {}
        }
        ours.retain(|name| !names.contains(name));
        names.append(&mut ours);
    }
    names
}

/// `mcp__server` stands for all of that server's tools.
fn of_mcp_server(written: &str) -> Option<String> {
    written
        .strip_prefix(ALIAS_PREFIX)
        .filter(|rest| !rest.contains("__") && !rest.ends_with('*'))
        .map(|_| format!("{written}__*"))
}

/// The tool, and the pattern in brackets after it.
pub fn split(entry: &str) -> (&str, Option<&str>) {
    let parts = entry.strip_suffix(')').and_then(|rest| rest.split_once('('));
    parts.map_or((entry, None), |(tool, pattern)| (tool, Some(pattern)))
}

/// Whether the entry is about this tool. A `*` at the end of a name stands for any text.
pub fn names(entry: &str, tool: &str) -> bool {
    let (name, _) = split(entry);
    name.strip_suffix('*').map_or(name == tool, |start| tool.starts_with(start))
}

/// Whether the entry is about a tool that every Brocket has.
pub fn is_own(entry: &str) -> bool {
    OWN.iter().any(|tool| names(entry, tool))
}
