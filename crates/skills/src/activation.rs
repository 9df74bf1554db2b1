//! What activating a skill brings with it, and which skills must make room.

use std::cmp::Reverse;

use brocket_protocol::skill::SkillOffer;

pub const MAX_ACTIVE: usize = 5;
/// How many dependencies are followed. Far fewer can be active.
const MAX_FOLLOWED: usize = 64;

/// A skill with all that it depends on.
#[derive(Debug, Default, PartialEq)]
pub struct Needs<'a> {
    /// Each once and after its own dependencies, so the skill itself is last.
    pub skills: Vec<&'a SkillOffer>,
    /// A sentence for each cycle and each dependency that cannot be had.
    pub faults: Vec<String>,
}

impl<'a> Needs<'a> {
    pub fn of(skill: &'a SkillOffer, catalogue: &'a [SkillOffer]) -> Self {
        let mut needs = Self::default();
        needs.visit(skill, catalogue, &mut Vec::new());
        needs
    }

    fn visit(&mut self, skill: &'a SkillOffer, catalogue: &'a [SkillOffer], path: &mut Vec<&'a str>) {
        path.push(&skill.name);
        for name in &skill.dependencies {
            let fault = if let Some(start) = path.iter().position(|earlier| earlier == name) {
                format!("Its dependencies form a cycle: {} → {name}.", path[start..].join(" → "))
            } else if self.skills.iter().any(|done| done.name == *name) {
                continue;
            } else if self.skills.len() + path.len() > MAX_FOLLOWED {
                format!("It has over {MAX_FOLLOWED} dependencies, and the rest are ignored.")
            } else if let Some(needed) = catalogue.iter().find(|offer| offer.name == *name) {
                self.visit(needed, catalogue, path);
                continue;
            } else {
                format!("{} depends on {name}, which is not installed or not enabled.", skill.name)
            };
            if self.faults.len() < MAX_ACTIVE && !self.faults.contains(&fault) {
                self.faults.push(fault);
            }
        }
        path.pop();
        self.skills.push(skill);
    }
}

/// A skill's claim to one of the places.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim<'a> {
    pub name: &'a str,
    pub priority: i32,
    /// It goes before any priority.
    pub pinned: bool,
}

/// The claims that get a place, in their order. That is oldest first, and of two equal claims the later wins.
pub fn admit<'a>(claims: &[Claim<'a>]) -> Vec<Claim<'a>> {
    let mut places: Vec<_> = (0..claims.len()).collect();
    places.sort_by_key(|place| Reverse((claims[*place].pinned, claims[*place].priority, *place)));
    places.truncate(MAX_ACTIVE);
    places.sort_unstable();
    places.into_iter().map(|place| claims[place]).collect()
}
