//! The agents that ship with Brocket. Their instructions are the files beside this one.

use std::sync::LazyLock;

use brocket_protocol::agent::Agent;
use brocket_protocol::agent::ToolGroup::{self, Bash, FileRead, FileWrite, Mcp, Web};

fn agent(name: &str, description: &str, soul: &str, groups: Option<&[ToolGroup]>) -> Agent {
    let (name, description, soul) = (name.to_owned(), description.to_owned(), soul.trim().to_owned());
    Agent { name, description, soul, tool_groups: groups.map(Vec::from), builtin: true, ..Agent::default() }
}

pub(crate) static BUILT_IN: LazyLock<[Agent; 6]> = LazyLock::new(|| {
    let shell = agent(
        "bash",
        "Runs builds, tests, git and other wordy commands, and reports what matters.",
        include_str!("bash.md"),
        Some(&[Bash, FileRead, FileWrite]),
    );
    [
        agent(
            "general-purpose",
            "Any task of several steps, with every tool.",
            include_str!("general-purpose.md"),
            None,
        ),
        Agent { skills: Some(Vec::new()), ..shell },
        agent(
            "researcher",
            "Finds and weighs sources on the web and in documents, and cites them. Runs no code.",
            include_str!("researcher.md"),
            Some(&[Web, Mcp, FileRead, FileWrite]),
        ),
        agent(
            "coder",
            "Writes, changes and tests code.",
            include_str!("coder.md"),
            Some(&[Bash, FileRead, FileWrite, Web, Mcp]),
        ),
        agent(
            "analyst",
            "Cleans and analyses data, and draws charts.",
            include_str!("analyst.md"),
            Some(&[Bash, FileRead, FileWrite, Mcp]),
        ),
        agent(
            "reporter",
            "Turns findings that it is given into a report or a slide deck.",
            include_str!("reporter.md"),
            Some(&[Bash, FileRead, FileWrite]),
        ),
    ]
});
