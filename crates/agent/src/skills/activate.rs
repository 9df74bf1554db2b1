//! Activates a skill with its dependencies, in at most five places.

use std::sync::Arc;

use brocket_protocol::skill::{ActiveSkill, SkillChange, SkillOffer};
use brocket_skills::activation::{Claim, MAX_ACTIVE, Needs, admit};
use brocket_skills::{MANIFEST, instructions};

use super::{catalogue, window};
use crate::Run;
use crate::context::tokens;
use crate::host::Halt;

/// The share of the window that a skill's instructions may have. A dependency's have half of it.
const WINDOW_SHARE: u32 = 6;

#[derive(Clone, Copy)]
pub(crate) enum Asker<'a> {
    /// In the message with this id.
    Person(&'a str),
    /// With the skills that it asked for earlier in the same step, which the state does not have yet.
    Model(&'a [&'a SkillOffer]),
}

pub(crate) struct Activation {
    pub change: SkillChange,
    /// Sentences for the model, on what did not go as asked.
    pub remarks: Vec<String>,
}

/// The inner error says why nothing changed.
pub(crate) async fn activate(
    run: &Run,
    skill: &SkillOffer,
    asker: Asker<'_>,
) -> Result<Result<Activation, String>, Halt> {
    let (active, needs) = (&run.state().skills.active, Needs::of(skill, catalogue(run)));
    let (asked_by, earlier) = match asker {
        Asker::Person(message) => (Some(message.to_owned()), &[][..]),
        Asker::Model(earlier) => (None, earlier),
    };
    // A skill that limits the tools must not be pushed out by the model that it limits.
    let held =
        active.iter().map(|it| Claim { name: &it.name, priority: it.priority, pinned: it.allowed_tools.is_some() });
    let before = earlier.iter().fold(held.collect(), |claims: Vec<_>, skill| {
        contest(&claims, &Needs::of(skill, catalogue(run)), false).unwrap_or(claims)
    });
    let Some(after) = contest(&before, &needs, asked_by.is_some()) else {
        let names: Vec<_> = before.iter().map(|claim| claim.name).collect();
        return Ok(Err(format!(
            "At most {MAX_ACTIVE} skills can be active, and these go before it: {}. You can still read {}/{MANIFEST}.",
            names.join(", "),
            skill.folder()
        )));
    };
    let has_place = |name: &str| after.iter().any(|claim| claim.name == name);
    let ended: Vec<_> = before.iter().map(|claim| claim.name.to_owned()).filter(|name| !has_place(name)).collect();
    let (mut activated, mut remarks) = (Vec::new(), needs.faults.clone());
    for needed in &needs.skills {
        let (is_asked, standing) = (needed.name == skill.name, active.iter().find(|it| it.name == needed.name));
        if !has_place(&needed.name) {
            remarks.push(format!("There was no place for {}. Read {}/{MANIFEST}.", needed.name, needed.folder()));
        } else if is_asked || standing.is_none() {
            let named = asked_by.is_some() || standing.is_some_and(|it| it.named);
            let most = window(run) / WINDOW_SHARE / if is_asked { 1 } else { 2 };
            match run.options.skills.text(needed).await? {
                Ok(text) => activated.push(Arc::new(loaded(run, needed, &instructions(&text), (named, most)))),
                Err(cause) if is_asked => return Ok(Err(cause)),
                Err(cause) => remarks.push(format!("{} could not be loaded. {cause}", needed.name)),
            }
        }
    }
    if !ended.is_empty() {
        remarks
            .push(format!("At most {MAX_ACTIVE} skills can be active, so these no longer are: {}.", ended.join(", ")));
    }
    Ok(Ok(Activation { change: SkillChange { ended, activated, asked_by }, remarks }))
}

/// The claims that stand afterwards, or `None` if the skill itself gets no place. Its dependencies count as much
/// as it does, and what a person names goes before all.
fn contest<'a>(standing: &[Claim<'a>], needs: &Needs<'a>, named: bool) -> Option<Vec<Claim<'a>>> {
    let asked = needs.skills.last()?;
    let least = if named { i32::MAX } else { asked.priority };
    let is_needed = |claim: &Claim| needs.skills.iter().any(|skill| skill.name == claim.name);
    let new = needs.skills.iter().map(|&skill| Claim {
        name: &skill.name,
        priority: skill.priority.max(least),
        pinned: named || standing.iter().any(|claim| claim.pinned && claim.name == skill.name),
    });
    let claims: Vec<_> = standing.iter().copied().filter(|claim| !is_needed(claim)).chain(new).collect();
    Some(admit(&claims)).filter(|admitted| admitted.iter().any(|claim| claim.name == asked.name))
}

fn loaded(run: &Run, skill: &SkillOffer, body: &str, (named, most): (bool, u32)) -> ActiveSkill {
    let (name, folder) = (&skill.name, skill.folder());
    let limit = match skill.allowed_tools.as_deref() {
        None => String::new(),
        Some([]) => " Until you have answered, it allows no tools.".to_owned(),
        Some(tools) => format!(" Until you have answered, it allows only these tools: {}.", tools.join(", ")),
    };
    let text = format!(
        "<skill name=\"{name}\">\nThis skill is active: follow it. Its files are in {folder}, which is read-only, and \
         its relative paths start there.{limit}\n\n{}\n</skill>",
        body.replace("</skill>", "< /skill>")
    );
    ActiveSkill {
        name: name.clone(),
        text: shortened(&text, &folder, most).into(),
        folder,
        priority: skill.priority,
        tools: skill.tools.clone(),
        allowed_tools: skill.allowed_tools.clone(),
        request: run.state().request.last().map(|message| message.id().to_owned()),
        named,
    }
}

/// A skill's note in about this many tokens. Its first line always stays.
pub(crate) fn shortened(note: &str, folder: &str, most: u32) -> String {
    if tokens::head(note, most).len() == note.len() {
        return note.to_owned();
    }
    let end = format!("\n[Cut here. Read {folder}/{MANIFEST} for the rest.]\n</skill>");
    let start = tokens::head(note, most.saturating_sub(tokens::of_text(&end)));
    let start = start.rfind('\n').filter(|at| *at > start.len() / 2).map_or(start, |at| &start[..at]);
    let first_line = note.lines().next().unwrap_or_default();
    format!("{}{end}", if start.len() > first_line.len() { start } else { first_line })
}
