//! Gives a run the instructions and the tools of the agent that it is: a sub-agent, or one that a person chats with.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use brocket_protocol::agent::ToolGroup;

use super::{Middleware, Offer};
use crate::Run;
use crate::host::Halt;
use crate::team::specs;
use crate::tools::ASK_CLARIFICATION;

pub(super) struct Persona;

#[async_trait]
impl Middleware for Persona {
    fn offer(&self, run: &Run, offer: &mut Offer) -> Result<(), Halt> {
        static SUBAGENT: LazyLock<Arc<str>> = LazyLock::new(|| include_str!("subagent.md").into());
        let Some(agent) = &run.equipment()?.agent else { return Ok(()) };
        offer.sections.extend((run.depth() > 0).then(|| SUBAGENT.clone()));
        if !agent.soul.trim().is_empty() {
            offer.sections.push(format!("# Your role: {}\n\n{}", agent.name, agent.soul.trim()).into());
        }
        offer.tools.retain(|tool| has(run, &tool.name));
        Ok(())
    }

    fn forbids(&self, run: &Run, call: &brocket_protocol::message::ToolCall) -> Option<String> {
        let tool = call.name.as_str();
        (!has(run, tool)).then(|| format!("You do not have the tool {tool:.100}. Use those that you were given."))
    }
}

fn has(run: &Run, tool: &str) -> bool {
    let Some(agent) = run.equipment().ok().and_then(|equipment| equipment.agent.as_ref()) else { return true };
    // The gateway has already left out the MCP tools and the skills that the agent does not have.
    let group = match tool {
        ASK_CLARIFICATION => return run.depth() == 0,
        "bash" => ToolGroup::Bash,
        "ls" | "glob" | "grep" | "read_file" | "view_image" => ToolGroup::FileRead,
        "write_file" | "str_replace" => ToolGroup::FileWrite,
        "web_search" | "web_fetch" => ToolGroup::Web,
        _ if specs::kind_of(tool).is_some() => ToolGroup::Agents,
        _ => return true,
    };
    agent.has(group)
}
