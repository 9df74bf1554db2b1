//! The names and descriptions that the model is shown, within a budget.

use std::cmp::Reverse;

use brocket_protocol::skill::{SkillCategory, SkillOffer};
use brocket_skills::matching::rank;

use super::{ACTIVATE, FIND, catalogue, window};
use crate::context::tokens;
use crate::{Run, State};

const OPENING: &str = "<skills>\n";
/// With more skills than this, only the best matches are described.
const FEW: usize = 16;
const MOST_TOKENS: u32 = 1000;
const WINDOW_SHARE: u32 = 25;
const MOST_MATCHES: usize = 8;
/// For a later request, when the model has seen a list.
const MORE_MATCHES: usize = 3;
/// Of a description. A list has the longest with which it fits.
const LENGTHS: [u32; 7] = [250, 120, 80, 55, 35, 20, 12];
const MATCH_TOKENS: u32 = 80;

pub(crate) fn is_searched(run: &Run) -> bool {
    catalogue(run).len() > FEW
}

/// The note that lists every skill, if they are few and the model does not see it already.
pub(crate) fn whole(run: &Run) -> Option<String> {
    let skills = catalogue(run);
    if skills.is_empty() || is_searched(run) {
        return None;
    }
    let lead = format!("When one of these suits the task, call {ACTIVATE} before you start.");
    let described = LENGTHS.iter().map(|length| note(&lead, skills.iter().map(|skill| line(skill, *length))));
    let named = || note(&lead, [names(skills.iter(), budget(run).saturating_sub(tokens::of_text(&lead)))]);
    let text = { described }.find(|text| tokens::of_text(text) <= budget(run)).unwrap_or_else(named);
    (lists(run.state()).last() != Some(&text)).then_some(text)
}

/// Where skills are many, the note with those that best match the request and have not been described yet.
pub(crate) fn matches(run: &Run) -> Option<String> {
    if !is_searched(run) {
        return None;
    }
    let (skills, seen): (_, Vec<_>) = (catalogue(run), lists(run.state()).collect());
    let (most, lead) = match seen.is_empty() {
        true => {
            let lead = format!(
                "There are {} skills, and {FIND} searches them. When one suits the task, call {ACTIVATE} before you start.",
                skills.len()
            );
            (MOST_MATCHES, lead)
        }
        false => (MORE_MATCHES, format!("These may suit the task too. {ACTIVATE} loads one, and {FIND} finds more.")),
    };
    let mut left = budget(run).saturating_sub(tokens::of_text(&note(&lead, [])));
    let (mut lines, mut described, length) = (Vec::new(), Vec::new(), MATCH_TOKENS.min(left / 6));
    for skill in rank(skills, &task(run.state())).into_iter().take(most) {
        let text = line(skill, length);
        let is_new = !seen.iter().any(|list| list.contains(&format!("\n- {}:", skill.name)));
        if let Some(rest) = left.checked_sub(tokens::of_text(&text) + 1).filter(|_| is_new) {
            left = rest;
            lines.push(text);
            described.push(&skill.name);
        }
    }
    if seen.is_empty() {
        let mut others: Vec<_> = skills.iter().filter(|skill| !described.contains(&&skill.name)).collect();
        others.sort_by_key(|skill| Reverse((skill.priority, skill.category == SkillCategory::Custom)));
        lines.push(format!("Others: {}", names(others.into_iter(), left.saturating_sub(4))));
    }
    (!lines.is_empty()).then(|| note(&lead, lines))
}

/// What a search by the model finds.
pub(crate) fn found(run: &Run, query: &str) -> String {
    let (skills, budget) = (catalogue(run), budget(run).max(MOST_TOKENS / 2));
    let length = budget / MOST_MATCHES as u32;
    let lines: Vec<_> = rank(skills, query).into_iter().take(MOST_MATCHES).map(|skill| line(skill, length)).collect();
    match lines.is_empty() {
        true => format!(
            "No skill has those words. Try others, also in English. Their names: {}",
            names(skills.iter(), budget)
        ),
        false => lines.join("\n"),
    }
}

fn budget(run: &Run) -> u32 {
    (window(run) / WINDOW_SHARE).min(MOST_TOKENS)
}

fn lists(state: &State) -> impl Iterator<Item = &str> {
    state.seen_notes().filter(|note| note.starts_with(OPENING))
}

/// The names of the latest uploads come first, since a long message is read only in part.
fn task(state: &State) -> String {
    let files = state.rest.uploaded_files.iter().rev().take(5).filter_map(|file| file.path.rsplit('/').next());
    let said = state.request.iter().rev().map(|message| message.body().content.text());
    files.map(Into::into).chain(said).collect::<Vec<_>>().join(" ")
}

fn note(lead: &str, lines: impl IntoIterator<Item = String>) -> String {
    format!("{OPENING}{lead}\n{}</skills>", lines.into_iter().map(|line| line + "\n").collect::<String>())
}

fn line(skill: &SkillOffer, most: u32) -> String {
    let start = tokens::head(&skill.description, most);
    let (start, more) = match start.len() < skill.description.len() {
        true => (
            start.rsplit_once(' ').map(|(words, _)| words).filter(|it| it.len() > start.len() / 2).unwrap_or(start),
            "…",
        ),
        false => (start, ""),
    };
    // So that no description can close the note.
    format!("- {}: {}{more}", skill.name, start.replace("</", "< /"))
}

fn names<'a>(skills: impl ExactSizeIterator<Item = &'a SkillOffer>, most: u32) -> String {
    const FOR_THE_COUNT: u32 = 12;
    let (all, mut used) = (skills.len(), FOR_THE_COUNT);
    let fits = |name: &&str| {
        used += tokens::of_text(name) + 1;
        used <= most
    };
    let listed: Vec<_> = skills.map(|skill| skill.name.as_str()).take_while(fits).collect();
    match all - listed.len() {
        0 => listed.join(", "),
        more => format!("{} ({more} more)", listed.join(", ")),
    }
}
