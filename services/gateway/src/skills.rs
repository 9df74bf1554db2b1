//! A user's skills. The sandbox manager keeps them; here it is settled which are enabled, and what else to warn of.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{Method, Request, StatusCode};
use brocket_protocol::id::UserId;
use brocket_protocol::skill::{Shelf, Skill, SkillContent, SkillDetail, SkillOffer};
use brocket_service::{ApiError, CallError};
use brocket_skills::activation::Needs;
use brocket_skills::tools;
use parking_lot::Mutex;

use crate::owned_thread::encode;
use crate::setup;
use crate::state::App;

/// For so long a run may miss a change that was made on disk, or through another gateway.
const FRESH: Duration = Duration::from_secs(1);
/// For so long a user's last list is kept, to serve while the manager is away.
const KEPT: Duration = Duration::from_secs(600);
/// No folder has a longer name.
const LONGEST_NAME: usize = 255;

pub(crate) struct Skills {
    /// Whether a skill is enabled for a user who has not chosen. One that is not named is.
    defaults: BTreeMap<String, bool>,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    offers: HashMap<UserId, (Instant, Arc<[SkillOffer]>)>,
    /// A list that was asked for before this is not fresh.
    changed: Option<Instant>,
}

impl Skills {
    pub fn new(defaults: BTreeMap<String, bool>) -> Self {
        Self { defaults, recent: Mutex::default() }
    }

    /// What the user's runs may activate.
    pub async fn offers(&self, app: &App, user: UserId) -> Result<Vec<SkillOffer>, ApiError> {
        let (known, changed) = {
            let recent = self.recent.lock();
            (recent.offers.get(&user).cloned(), recent.changed)
        };
        match known {
            Some((asked, offers)) if asked.elapsed() < FRESH && changed < Some(asked) => Ok(offers.to_vec()),
            known => match (self.fetch(app, user, false).await, known) {
                (Ok((_, offers)), _) | (Err(CallError::Unreachable { .. }), Some((_, offers))) => Ok(offers.to_vec()),
                (Err(error), _) => Err(error.into()),
            },
        }
    }

    /// All that the user has, also those that are switched off or cannot load.
    pub async fn list(&self, app: &App, user: UserId) -> Result<Vec<Skill>, ApiError> {
        let (mut skills, offers) = self.fetch(app, user, true).await?;
        let added = added_tools(app, user, &skills).await?;
        for skill in &mut skills {
            let unknown: Vec<_> = named_tools(skill)
                .filter(|entry| !tools::is_own(entry) && !added.iter().any(|tool| tools::names(entry, tool)))
                .cloned()
                .collect();
            if !unknown.is_empty() {
                skill.warnings.push(format!("It names tools that this server does not have: {}.", unknown.join(", ")));
            }
            if !skill.dependencies.is_empty() {
                skill.warnings.extend(Needs::of(&skill.clone().into(), &offers).faults);
            }
        }
        Ok(skills)
    }

    pub async fn detail(
        &self,
        app: &App,
        user: UserId,
        name: &str,
        only_custom: bool,
    ) -> Result<SkillDetail, ApiError> {
        let route = format!("{}&only_custom={only_custom}", of_one(user, "", name)?);
        let mut detail: SkillDetail = app.sandboxes.call(Method::GET, &route, None::<&()>).await?;
        let is_it = |listed: &Skill| listed.name == name && listed.category == detail.skill.category;
        detail.skill = self.list(app, user).await?.into_iter().find(is_it).unwrap_or(detail.skill);
        Ok(detail)
    }

    pub async fn choose(&self, app: &App, user: UserId, choices: &BTreeMap<String, bool>) -> Result<(), ApiError> {
        self.changed(app.sandboxes.call(Method::PATCH, &of_all(user, ""), Some(choices)).await)
    }

    pub async fn save(&self, app: &App, user: UserId, name: &str, content: &SkillContent) -> Result<(), ApiError> {
        self.changed(app.sandboxes.call(Method::PUT, &of_one(user, "", name)?, Some(content)).await)
    }

    pub async fn remove(&self, app: &App, user: UserId, name: &str) -> Result<(), ApiError> {
        self.changed(app.sandboxes.call(Method::DELETE, &of_one(user, "", name)?, None::<&()>).await)
    }

    /// Returns the skill's name.
    pub async fn install(&self, app: &App, user: UserId, zip: Bytes, replace: bool) -> Result<String, ApiError> {
        let request = Request::post(of_all(user, &format!("?replace={replace}"))).body(Body::from(zip));
        let reply = self.changed(app.sandboxes.expect_success(request.map_err(ApiError::internal)?).await)?;
        Ok(app.sandboxes.read(reply.into_body()).await?)
    }

    pub async fn export(&self, app: &App, user: UserId, name: &str) -> Result<Body, ApiError> {
        Ok(app.sandboxes.open(Method::GET, &of_one(user, "/archive", name)?, None::<&()>).await?)
    }

    /// Also after a failure, which may have come after the change.
    fn changed<T>(&self, outcome: Result<T, CallError>) -> Result<T, ApiError> {
        self.recent.lock().changed = Some(Instant::now());
        Ok(outcome?)
    }

    async fn fetch(
        &self,
        app: &App,
        user: UserId,
        thorough: bool,
    ) -> Result<(Vec<Skill>, Arc<[SkillOffer]>), CallError> {
        let (asked, route) = (Instant::now(), of_all(user, &format!("?thorough={thorough}")));
        let Shelf { mut skills, chosen } = app.sandboxes.call(Method::GET, &route, None::<&()>).await?;
        for skill in &mut skills {
            skill.enabled &= chosen.get(&skill.name).or(self.defaults.get(&skill.name)) != Some(&false);
        }
        let offers: Arc<[_]> = skills.iter().filter(|skill| skill.enabled).cloned().map(SkillOffer::from).collect();
        let mut recent = self.recent.lock();
        recent.offers.retain(|_, (asked, _)| asked.elapsed() < KEPT);
        recent.offers.insert(user, (asked, offers.clone()));
        Ok((skills, offers))
    }
}

/// The tools of MCP servers and programs, if any of these skills may mean one.
async fn added_tools(app: &App, user: UserId, skills: &[Skill]) -> Result<Vec<String>, ApiError> {
    if skills.iter().flat_map(named_tools).all(|entry| tools::is_own(entry)) {
        return Ok(Vec::new());
    }
    let (catalog, equipment) = (app.mcp.ready().await?.catalog().await, setup::equipment_of(app, user).await?);
    let of_servers = catalog.servers.iter().flat_map(|server| &server.tools).map(|tool| tool.alias.clone());
    Ok(of_servers.chain(equipment.programs.iter().map(|program| format!("agent_{}", program.name))).collect())
}

fn named_tools(skill: &Skill) -> impl Iterator<Item = &String> {
    skill.tools.iter().chain(skill.allowed_tools.iter().flatten())
}

fn of_all(user: UserId, query: &str) -> String {
    format!("/internal/users/{user}/skills{query}")
}

fn of_one(user: UserId, rest: &str, name: &str) -> Result<String, ApiError> {
    if name.len() > LONGEST_NAME {
        return Err(ApiError::new(StatusCode::NOT_FOUND, "No skill has so long a name."));
    }
    Ok(format!("/internal/users/{user}/skill{rest}?name={}", encode(name)))
}
