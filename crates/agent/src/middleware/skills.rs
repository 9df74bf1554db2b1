//! Offers skills, acts on `/name`, holds the model to `allowed-tools`, and keeps the active skills across a summary.

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::message::{Message, ToolCall};
use brocket_protocol::skill::{ActiveSkill, SkillChange, SkillOffer};

use super::Middleware;
use crate::context::tokens;
use crate::host::Halt;
use crate::skills::activate::{Activation, Asker, activate, shortened};
use crate::skills::{catalogue, limits, listing};
use crate::{Action, Run, State};

const LIST: &str = "skills";
const NEWS: &str = "active skills";

pub(super) struct Skills;

/// For a `/name` in a message that steers a run, which arrives after [`Skills`] has looked.
pub(super) struct SteeredSkills;

#[async_trait]
impl Middleware for Skills {
    /// It goes before the person's message, as the date does.
    async fn before_run(&self, run: &mut Run) -> Result<(), Halt> {
        if run.opens_turn {
            tell(run, LIST, listing::whole(run));
        }
        Ok(())
    }

    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action != Action::CallModel {
            return Ok(());
        }
        end_lapsed(run)?;
        let state = run.state();
        let is_new_request = matches!(state.messages().next_back().map(|last| &**last), Some(Message::Human(_)));
        if is_new_request && !state.round.has_note(LIST) {
            tell(run, LIST, listing::whole(run).or_else(|| listing::matches(run)));
        }
        activate_named(run).await
    }

    fn forbids(&self, run: &Run, call: &ToolCall) -> Option<String> {
        // That call is the person's own, and an earlier turn's skill ends only when the model is next asked.
        limits::refusal(run.state(), call).filter(|_| !run.state().is_workflow_turn())
    }

    /// Short ones leave more for the others.
    fn recap(&self, state: &State, mut left: u32) -> Option<String> {
        let mut skills: Vec<_> = state.skills.active.iter().collect();
        skills.sort_by_key(|skill| skill.text.len());
        let share = |(skill, sharers): (&&std::sync::Arc<ActiveSkill>, usize)| {
            let text = shortened(&skill.text, &skill.folder, left / sharers as u32);
            left = left.saturating_sub(tokens::of_text(&text));
            text
        };
        let notes: Vec<_> = skills.iter().zip((1..=skills.len()).rev()).map(share).collect();
        (!notes.is_empty()).then(|| notes.join("\n"))
    }
}

#[async_trait]
impl Middleware for SteeredSkills {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action == Action::CallModel { activate_named(run).await } else { Ok(()) }
    }
}

fn tell(run: &mut Run, topic: &str, text: Option<String>) {
    if let Some(text) = text {
        run.stage(Event::Note { topic: topic.into(), text: text.into() });
    }
}

/// A skill that limits the tools ends with its request, or it would bind the thread for good. So does any that
/// has been switched off or removed.
fn end_lapsed(run: &mut Run) -> Result<(), Halt> {
    let (state, installed) = (run.state(), &run.equipment()?.skills);
    let is_open = |id: &String| state.request.iter().chain(&state.unfinished).any(|message| message.id() == id);
    let goes_on = |skill: &ActiveSkill| match skill.allowed_tools {
        Some(_) => skill.request.as_ref().map_or(state.request.is_empty(), is_open),
        None => installed.iter().any(|offer| offer.name == skill.name),
    };
    let ended: Vec<_> = state.skills.active.iter().filter(|it| !goes_on(it)).map(|it| it.name.clone()).collect();
    if !ended.is_empty() {
        let news =
            format!("<reminder>These skills, and any limits of theirs, have ended: {}.</reminder>", ended.join(", "));
        run.stage(Event::Skills(SkillChange { ended, ..SkillChange::default() }));
        tell(run, NEWS, Some(news));
    }
    Ok(())
}

async fn activate_named(run: &mut Run) -> Result<(), Halt> {
    while let Some((message, skill)) = next_named(run) {
        let Activation { change, remarks } =
            activate(run, &skill, Asker::Person(&message)).await?.unwrap_or_else(|cause| {
                let remarks = vec![format!("The skill {} could not be activated. Tell the user. {cause}", skill.name)];
                Activation {
                    change: SkillChange { asked_by: Some(message.clone()), ..SkillChange::default() },
                    remarks,
                }
            });
        run.stage(Event::Skills(change));
        tell(run, NEWS, (!remarks.is_empty()).then(|| format!("<reminder>{}</reminder>", remarks.join(" "))));
    }
    Ok(())
}

/// A message's id, and the skill that it names. Any other text after a slash, such as a path, is only text.
fn next_named(run: &Run) -> Option<(String, SkillOffer)> {
    let state = run.state();
    let unread = state.request.iter().filter(|message| !state.skills.asked_by.iter().any(|id| id == message.id()));
    { unread }.find_map(|message| {
        let text = message.body().content.text();
        let rest = text.trim_start().strip_prefix('/')?;
        let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && !"-_/.".contains(it)).unwrap_or(rest.len());
        let skill =
            catalogue(run).iter().find(|skill| skill.name.eq_ignore_ascii_case(rest[..end].trim_end_matches('.')))?;
        Some((message.id().to_owned(), skill.clone()))
    })
}
