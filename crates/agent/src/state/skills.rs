//! The part of the fold that follows the active skills.

use std::sync::Arc;

use brocket_protocol::skill::{ActiveSkill, SkillChange};
use brocket_skills::tools;

use super::{Item, State};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Skills {
    /// Oldest first.
    pub active: Vec<Arc<ActiveSkill>>,
    /// The messages of the current request whose `/name` has been acted on.
    pub asked_by: Vec<String>,
}

impl Skills {
    /// Whether an active skill lists this among its `tools`.
    pub(crate) fn brings(&self, tool: &str) -> bool {
        self.active.iter().flat_map(|skill| &skill.tools).any(|entry| tools::names(entry, tool))
    }
}

impl State {
    pub(super) fn change_skills(&mut self, SkillChange { ended, activated, asked_by }: &SkillChange) {
        let stays = |name: &String| !ended.contains(name) && activated.iter().all(|new| new.name != *name);
        self.skills.active.retain(|skill| stays(&skill.name));
        for skill in activated {
            if !self.sees_note(&skill.text) {
                self.weight += skill.text.len();
                self.transcript.push(Item::Note(skill.text.clone()));
            }
            self.skills.active.push(skill.clone());
        }
        self.skills.asked_by.retain(|id| self.request.iter().any(|message| message.id() == id));
        self.skills.asked_by.extend(asked_by.clone());
        self.list_skills();
    }

    pub(super) fn forget_skills(&mut self) {
        self.skills = Skills::default();
        self.list_skills();
    }

    fn list_skills(&mut self) {
        let names: Vec<_> = self.skills.active.iter().map(|skill| skill.name.clone()).collect();
        if names != self.rest.active_skills {
            self.rest.active_skills = names;
            self.touch("active_skills");
        }
    }

    pub(crate) fn seen_notes(&self) -> impl Iterator<Item = &str> {
        self.seen().filter_map(|item| if let Item::Note(text) = item { Some(&**text) } else { None })
    }

    pub(crate) fn sees_note(&self, text: &str) -> bool {
        self.seen_notes().any(|note| note == text)
    }
}
