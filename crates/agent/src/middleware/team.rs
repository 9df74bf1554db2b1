//! Offers the tools that delegate, and asks a person what their tasks wait for.

use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::model::ModelConfig;
use brocket_protocol::setup::Equipment;
use brocket_protocol::values::Interrupt;
use serde_json::json;
use uuid::Uuid;

use super::{Middleware, Offer, answer_open_calls, budget};
use crate::host::Halt;
use crate::run::failure;
use crate::team::{self, Standstill, specs};
use crate::{Action, Run};

/// For the lists of agents and workflows, and for the programs' tools: each has this much, or less in a small window.
const MOST_BYTES: usize = 3000;
const LINE_CHARS: usize = 300;

pub(super) struct Team;

#[async_trait]
impl Middleware for Team {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        match action {
            Action::RunTools if !run.state().round.graphs.is_empty() => ask(run),
            Action::Finish if run.state().run.as_ref().is_some_and(|progress| progress.steps > 0) => {
                team::workflow_failure(run.state()).map_or(Ok(()), |cause| Err(failure("WorkflowError", cause)))
            }
            _ => Ok(()),
        }
    }

    fn offer(&self, run: &Run, offer: &mut Offer) -> Result<(), Halt> {
        let (equipment, model) = (run.equipment()?, &run.settings()?.model);
        let own = run.team_offer.get_or_init(|| offered(run, equipment, model));
        offer.sections.extend(own.sections.iter().cloned());
        offer.tools.extend(own.tools.iter().cloned());
        Ok(())
    }

    fn forbids(&self, run: &Run, call: &brocket_protocol::message::ToolCall) -> Option<String> {
        let tool = call.name.as_str();
        let is_off = [specs::TASK, specs::RUN_TASKS].contains(&tool) && !delegates(run);
        is_off.then(|| "You have no sub-agents in this turn. Do the work yourself.".to_owned())
    }
}

fn delegates(run: &Run) -> bool {
    run.state().mode.subagent_enabled == Some(true) && run.may_have_children()
}

fn ask(run: &mut Run) -> Result<(), Halt> {
    match team::standstill(run)? {
        None => {}
        Some(Standstill::Questions(value)) => {
            run.stage(Event::Paused { interrupt: Some(Interrupt { id: Uuid::new_v4().simple().to_string(), value }) });
        }
        Some(Standstill::Budget) => {
            budget::ask_if_spent(run);
            if run.state().round.dismissed {
                team::wind_up(run);
                answer_open_calls(run, "Not run: the user ended the turn.");
            }
        }
    }
    Ok(())
}

/// What ships with Brocket is offered only along with sub-agents. What people have added always is.
fn offered(run: &Run, equipment: &Equipment, model: &ModelConfig) -> Offer {
    let room = MOST_BYTES.min(model.context_window.unwrap_or(ModelConfig::DEFAULT_WINDOW) as usize / 6);
    let (mut offer, delegates) = (Offer::default(), delegates(run));
    let mut programs: Vec<_> = equipment.programs.iter().filter(|it| delegates || !it.builtin).collect();
    programs.sort_by_key(|program| program.builtin);
    if delegates {
        let models = equipment.agents.iter().map(|it| (it.name.as_str(), it.description.clone()));
        let programs = programs.iter().map(|it| (it.name.as_str(), format!("(a program) {}", it.description)));
        offer.sections.push(listed(include_str!("team.md"), models.chain(programs), room));
        offer.tools.extend(specs::FOR_SUBAGENTS.iter().cloned());
    }
    let mut left = room;
    for spec in programs.into_iter().map(specs::for_program) {
        if let Some(rest) = left.checked_sub(json!(spec).to_string().len()) {
            left = rest;
            offer.tools.push(spec.into());
        }
    }
    let mut workflows = equipment.workflows.iter().filter(|it| delegates || !it.builtin).peekable();
    if workflows.peek().is_some() {
        let lines = workflows.map(|it| {
            let inputs = it.definition["inputs"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            (it.name.as_str(), format!("(inputs: {}) {}", inputs.collect::<Vec<_>>().join(", "), it.description))
        });
        offer.sections.push(listed("# Saved workflows\n", lines, room));
        offer.tools.push(specs::FOR_WORKFLOWS.clone());
    }
    offer
}

/// Past its room, a list has only names, and then ends.
fn listed<'a>(head: &str, entries: impl Iterator<Item = (&'a str, String)>, room: usize) -> Arc<str> {
    let mut list = String::new();
    for (name, description) in entries {
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        match list.len() {
            used if used < room * 2 / 3 => writeln!(list, "- {name}: {description:.LINE_CHARS$}").ok(),
            used if used < room => writeln!(list, "- {name}").ok(),
            _ => break,
        };
    }
    format!("{head}\n{list}").into()
}
