//! Offers the tools of MCP servers and calls them. One that a provider refuses is withdrawn, and the run goes on.

use async_trait::async_trait;
use brocket_llm::{Error, ToolSpec};
use brocket_protocol::journal::Event;
use brocket_protocol::mcp::{ALIAS_PREFIX, McpCall, McpRefusal, McpResult};

use super::briefing::Brief;
use super::{Answered, Ask, Middleware, NextModel, NextTool, Offer, briefing};
use crate::host::Halt;
use crate::mcp::{Toolbox, answer};
use crate::step::ModelFailure;
use crate::tools::{Answer, Call};
use crate::{Action, Run};

/// What comes before a tool's place in the list, where Gemini, OpenAI and Anthropic say what they refuse.
const PLACES: [&str; 3] = ["function_declarations[", "tools[", "tools."];
/// A provider that refuses more than these in a row has some other trouble.
const MOST_WITHDRAWN: usize = 8;

pub(super) struct Mcp;

#[async_trait]
impl Middleware for Mcp {
    fn offer(&self, run: &Run, offer: &mut Offer) -> Result<(), Halt> {
        if let Some(toolbox) = Toolbox::of(run) {
            offer.sections.extend(toolbox.listing.clone());
            offer.tools.extend(toolbox.offered(run));
        }
        Ok(())
    }

    async fn around_model(&self, run: &mut Run, ask: Ask<'_>, next: NextModel) -> Result<Answered, ModelFailure> {
        for _ in 0..MOST_WITHDRAWN {
            let answered = next.call(run, ask).await;
            let Err(ModelFailure::Provider(Error::Refused { said })) = &answered else { return answered };
            let Some(alias) = culprit(&briefing(run)?.tools, said) else { return answered };
            let refusal = McpRefusal { alias: alias.clone(), model: ask.model.name.clone(), cause: said.clone() };
            run.options.mcp.report(&refusal).await;
            let text = format!("The tool {alias} is not available, because the provider refuses it: {said:.300}");
            run.stage(Event::ToolRefused { model: run.settings()?.model.name.clone(), alias });
            run.stage(Event::Note { topic: "mcp".into(), text: text.into() });
            Brief.before_action(run, Action::CallModel).await?;
        }
        next.call(run, ask).await
    }

    async fn around_tool(&self, run: &Run, call: Call, next: NextTool) -> Result<Answer, Halt> {
        let alias = &call.call.name;
        if call.repeat && alias.starts_with(ALIAS_PREFIX) {
            return Ok(Answer::error(McpResult::unknown("Brocket was restarted during the call").text));
        }
        let toolbox = Toolbox::of(run);
        let Some((toolbox, tool)) = toolbox.as_ref().and_then(|toolbox| Some((toolbox, toolbox.find(alias)?))) else {
            return next.call(run, call).await;
        };
        let request = McpCall { server: tool.server.clone(), alias: alias.clone(), arguments: call.call.args.clone() };
        let mut answer = answer(run, &call, tool, run.options.mcp.call(&request).await?).await?;
        // The tool that has gone unused for longest is the first to make room.
        if toolbox.listing.is_some() && run.state().mcp.loaded.first() != Some(alias) {
            answer.events.push(Event::ToolsLoaded(vec![alias.clone()]));
        }
        Ok(answer)
    }
}

/// The MCP tool whose definition a refusal points at, by its place or by its name.
fn culprit(tools: &[ToolSpec], said: &str) -> Option<String> {
    let place = PLACES.iter().find_map(|before| {
        said.split_once(before)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
    });
    let is_named = |tool: &&ToolSpec| {
        said.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').any(|word| word == tool.name)
    };
    let named = || {
        tools
            .iter()
            .find(is_named)
            .filter(|_| ["schema", "parameters"].iter().any(|it| said.to_lowercase().contains(it)))
    };
    let tool = place.map_or_else(named, |place| tools.get(place))?;
    tool.name.starts_with(ALIAS_PREFIX).then(|| tool.name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_blamed_on_an_mcp_tool_only_when_it_points_at_one() {
        let spec = |name: &str| ToolSpec { name: name.into(), description: String::new(), parameters: ().into() };
        let tools = ["bash", "mcp__s__a", "mcp__s__ab"].map(spec);
        for said in [
            "Invalid schema for function 'mcp__s__ab': no items",
            "tools.2.custom.input_schema: JSON schema is invalid",
            "* GenerateContentRequest.tools[0].function_declarations[2].parameters: missing field",
            "Invalid 'tools[2].function.description': too long",
        ] {
            assert_eq!(culprit(&tools, said).as_deref(), Some("mcp__s__ab"), "{said}");
        }
        for said in ["tools.0.input_schema: bad", "tools[9]", "No tools.", "The call to mcp__s__a has no result"] {
            assert_eq!(culprit(&tools, said), None, "{said}");
        }
    }
}
