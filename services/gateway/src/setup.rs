//! Gathers what a run may use. Every run waits for this, so nothing here may wait for a slow thing.

use axum::http::StatusCode;
use brocket_protocol::agent::{Agent, ToolGroup};
use brocket_protocol::id::UserId;
use brocket_protocol::model::RunSettings;
use brocket_protocol::setup::{Equipment, RunSetup, SetupRequest};
use brocket_service::ApiError;

use crate::agents::NAMES_OF_THE_LEAD;
use crate::state::App;

pub(crate) async fn for_run(app: &App, request: &SetupRequest) -> Result<RunSetup, ApiError> {
    let agent = match request.agent_name.as_deref().filter(|name| !NAMES_OF_THE_LEAD.contains(name)) {
        Some(name) => Some(app.agents.find(request.user, name).await?),
        None => None,
    };
    let (models, equipment) = tokio::join!(chosen_models(app, request, agent.as_ref()), equipment(app, request));
    let models = match models {
        Err(error) if error.status == StatusCode::SERVICE_UNAVAILABLE => return Err(error),
        settled => settled.map_err(|error| error.detail),
    };
    let mut equipment = equipment?;
    if request.delegates || equipment.workflows.iter().any(|workflow| !workflow.builtin) {
        equipment.agents = app.agents.offers(request.user).await?;
    }
    if let Some(agent) = agent {
        narrow(&mut equipment, agent);
    }
    Ok(RunSetup { models, equipment })
}

/// Leaves an agent only what it has. The runtime does so for the built-in tools.
fn narrow(equipment: &mut Equipment, agent: Agent) {
    if !agent.has(ToolGroup::Agents) {
        (equipment.agents, equipment.programs, equipment.workflows) = Default::default();
    }
    if let Some(names) = &agent.skills {
        equipment.skills.retain(|skill| names.contains(&skill.name));
    }
    if !agent.has(ToolGroup::Mcp) {
        equipment.mcp = Default::default();
    }
    equipment.web_search &= agent.has(ToolGroup::Web);
    equipment.agent = Some(agent);
}

async fn chosen_models(app: &App, request: &SetupRequest, agent: Option<&Agent>) -> Result<RunSettings, ApiError> {
    let named = request.model_name.as_deref().filter(|name| !name.is_empty());
    match (named.or(agent.and_then(|agent| agent.model.as_deref())), request.standing_model.as_deref()) {
        (None, Some(standing)) => match models(app, Some(standing)).await {
            Err(error) if error.status != StatusCode::SERVICE_UNAVAILABLE => models(app, None).await,
            settled => settled,
        },
        (named, _) => models(app, named).await,
    }
}

/// Without a name, those of the default model.
pub(crate) async fn models(app: &App, name: Option<&str>) -> Result<RunSettings, ApiError> {
    let lineup = app.models.for_run(name.filter(|name| !name.is_empty())).await?;
    Ok(RunSettings { model: lineup.model, fallbacks: lineup.fallbacks, fast: lineup.fast })
}

fn recall_tokens(app: &App) -> Option<u32> {
    let memory = &app.facts.settings;
    memory.enabled.then_some(if memory.injection_enabled { memory.max_injection_tokens } else { 0 })
}

/// What a run of the user would get now.
pub(crate) async fn equipment_of(app: &App, user: UserId) -> Result<Equipment, ApiError> {
    let request =
        SetupRequest { user, model_name: None, standing_model: None, agent_name: None, delegates: true, fresh: true };
    Ok(Equipment { agents: app.agents.offers(user).await?, ..equipment(app, &request).await? })
}

pub(crate) async fn equipment(app: &App, request: &SetupRequest) -> Result<Equipment, ApiError> {
    Ok(Equipment {
        // One line a part.
        agent: None,
        mcp: app.mcp.offer().await?,
        tool_policy: app.policy.get().await?,
        skills: app.skills.offers(app, request.user).await?,
        web_search: app.search.is_on().await?,
        recall_tokens: recall_tokens(app),
        workflows: app.workflows.offers(request.user, request.fresh).await?,
        agents: Vec::new(),
        programs: app.programs.offers(&app.sandboxes, request.fresh).await?,
    })
}
