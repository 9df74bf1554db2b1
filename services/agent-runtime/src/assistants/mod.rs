//! Assistants: a graph with options for its runs. Three are built in, and each user can save more.

mod built_in;
pub(crate) mod graph;

use brocket_protocol::Object;
use brocket_protocol::assistant::{Assistant, AssistantFields, AssistantOrder, CreateAssistant, SearchAssistants};
use brocket_protocol::id::UserId;
use brocket_protocol::run::CreateRun;
use brocket_protocol::thread::{IfExists, SortOrder, ThreadOrder};
use brocket_protocol::time::Timestamp;
use brocket_store::StoreError;
use brocket_store::runtime::{AssistantRow, ThreadFilter};
pub(crate) use built_in::{all_built_in, built_in, is_workflow};
use serde_json::Value;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::runs::Context;
use crate::{App, query, threads};

const MOST_A_USER: u32 = 200;
const MAX_BYTES: usize = 64 << 10;

async fn saved(app: &App, owner: UserId, name: &str) -> Result<AssistantRow> {
    if built_in(name).is_some() {
        return Err(Error::Conflict("A built-in assistant cannot be changed. Create one of your own.".into()));
    }
    let Ok(id) = name.parse::<Uuid>() else {
        return Err(Error::Invalid("`assistant_id` must be \"lead_agent\", \"agent\", \"workflow\" or a UUID.".into()));
    };
    let found = app.store.assistant(owner, &id.to_string()).await?;
    found.ok_or_else(|| Error::NotFound(format!("There is no assistant {id}. Use \"lead_agent\".")))
}

/// By its id, or a built-in one by its graph's name.
pub(crate) async fn find(app: &App, owner: UserId, name: &str) -> Result<Assistant> {
    match built_in(name) {
        Some(assistant) => Ok(assistant),
        None => Ok(saved(app, owner, name).await?.assistant),
    }
}

/// Copies a saved assistant's graph and options into a run, which no later change to the assistant can then affect.
pub(crate) fn apply(assistant: &Assistant, request: &mut CreateRun) {
    request.saved_assistant = None;
    if built_in(&assistant.assistant_id).is_some() {
        return;
    }
    request.assistant_id.clone_from(&assistant.graph_id);
    request.saved_assistant = Some(assistant.assistant_id.clone());
    let config = request.config.get_or_insert_default();
    let limit = assistant.config.get("recursion_limit").and_then(Value::as_u64).and_then(|limit| limit.try_into().ok());
    config.recursion_limit = config.recursion_limit.or(limit);
    let standing = assistant.config.get("configurable").and_then(Value::as_object).cloned();
    let layers = [standing, Some(assistant.context.clone()), config.configurable.take(), request.context.take()];
    request.context = Some(layers.into_iter().flatten().flatten().collect());
}

/// Every match, whatever the page.
pub(crate) async fn search(app: &App, owner: UserId, search: &SearchAssistants) -> Result<Vec<Assistant>> {
    let mut own = app.store.assistants(owner).await?;
    own.sort_by_key(|assistant| std::cmp::Reverse(assistant.created_at));
    let name = search.name.as_deref().unwrap_or_default().to_lowercase();
    let matches = |assistant: &Assistant| {
        search.graph_id.as_ref().is_none_or(|graph| assistant.graph_id == *graph)
            && assistant.name.to_lowercase().contains(&name)
            && search.metadata.as_ref().is_none_or(|wanted| query::has_all(&assistant.metadata, wanted))
    };
    let mut found: Vec<_> = all_built_in().chain(own).filter(matches).collect();
    if search.sort_by.is_some() || search.sort_order.is_some() {
        found.sort_by(|one, other| {
            let ascending = match search.sort_by.unwrap_or_default() {
                AssistantOrder::AssistantId => one.assistant_id.cmp(&other.assistant_id),
                AssistantOrder::GraphId => one.graph_id.cmp(&other.graph_id),
                AssistantOrder::Name => one.name.cmp(&other.name),
                AssistantOrder::CreatedAt => one.created_at.cmp(&other.created_at),
                AssistantOrder::UpdatedAt => one.updated_at.cmp(&other.updated_at),
            };
            if search.sort_order == Some(SortOrder::Asc) { ascending } else { ascending.reverse() }
        });
    }
    Ok(found)
}

pub(crate) async fn create(app: &App, owner: UserId, create: CreateAssistant) -> Result<Assistant> {
    let id = create.assistant_id.map_or_else(|| Ok(Uuid::now_v7()), |id| id.parse());
    let id = id.map_err(|_| Error::Invalid("`assistant_id` must be a UUID.".into()))?.to_string();
    let now = Timestamp::now();
    let blank = Assistant {
        assistant_id: id.clone(),
        graph_id: String::new(),
        name: "Untitled".into(),
        description: None,
        config: Object::new(),
        context: Object::new(),
        metadata: Object::new(),
        version: 1,
        created_at: now,
        updated_at: now,
    };
    let assistant = changed(blank, create.fields)?;
    let created = match built_in(&id) {
        Some(_) => Err(StoreError::Duplicate),
        None => app.store.create_assistant(owner, &assistant, MOST_A_USER).await,
    };
    match created {
        Ok(()) => Ok(assistant),
        Err(StoreError::Duplicate) if create.if_exists == Some(IfExists::DoNothing) => find(app, owner, &id).await,
        Err(StoreError::Duplicate) => Err(Error::Conflict(format!("The assistant id {id} is taken."))),
        Err(StoreError::Unmet(_)) => {
            Err(Error::Conflict(format!("You have {MOST_A_USER} assistants, which is the most. Delete one first.")))
        }
        Err(other) => Err(other.into()),
    }
}

/// Makes a new version, and puts it to use.
pub(crate) async fn patch(app: &App, owner: UserId, id: &str, fields: AssistantFields) -> Result<Assistant> {
    loop {
        let old = saved(app, owner, id).await?;
        let next = Assistant { version: old.last_version + 1, updated_at: Timestamp::now(), ..old.assistant.clone() };
        let new = changed(next, fields.clone())?;
        match app.store.replace_assistant(&old, &new).await {
            Err(StoreError::Unmet(_)) => {}
            other => return Ok(other.map(|()| new)?),
        }
    }
}

/// Newest first. Each has the time at which it was made as its `created_at`.
pub(crate) async fn versions(app: &App, owner: UserId, id: &str) -> Result<Vec<Assistant>> {
    if let Some(assistant) = built_in(id) {
        return Ok(vec![assistant]);
    }
    let all = app.store.assistant_versions(owner, &saved(app, owner, id).await?.assistant.assistant_id).await?;
    Ok(all.into_iter().map(|version| Assistant { created_at: version.updated_at, ..version }).collect())
}

pub(crate) async fn choose_version(app: &App, owner: UserId, id: &str, version: u32) -> Result<Assistant> {
    let old = saved(app, owner, id).await?;
    let chosen = versions(app, owner, id).await?.into_iter().find(|kept| kept.version == version);
    let chosen = chosen.ok_or_else(|| Error::NotFound(format!("The assistant has no version {version}.")))?;
    let new = Assistant { created_at: old.assistant.created_at, updated_at: Timestamp::now(), ..chosen };
    app.store.replace_assistant(&old, &new).await?;
    Ok(new)
}

/// Its crons go with it, since none could fire again. It goes last, so that a failure can be tried again.
pub(crate) async fn delete(app: &App, owner: UserId, id: &str, with_threads: bool) -> Result<()> {
    let id = saved(app, owner, id).await?.assistant.assistant_id;
    for cron in app.store.crons(owner).await?.iter().filter(|cron| cron.assistant_id == id) {
        app.store.delete_cron(owner, cron.cron_id).await?;
    }
    if with_threads {
        let metadata = Object::from_iter([("assistant_id".into(), id.as_str().into())]);
        let filter = ThreadFilter { metadata, ..ThreadFilter::default() };
        let order = (ThreadOrder::CreatedAt, SortOrder::Asc);
        for thread in app.store.search_threads(owner, &filter, order, (u32::MAX, 0)).await? {
            if query::has_all(&thread.metadata, &filter.metadata) {
                threads::delete(app, &thread).await?;
            }
        }
    }
    Ok(app.store.delete_assistant(owner, &id).await?)
}

fn changed(mut assistant: Assistant, fields: AssistantFields) -> Result<Assistant> {
    let graph = built_in(fields.graph_id.as_ref().unwrap_or(&assistant.graph_id));
    let graph =
        graph.ok_or_else(|| Error::Invalid("`graph_id` must be \"lead_agent\", \"agent\" or \"workflow\".".into()));
    assistant.graph_id = graph?.graph_id;
    assistant.name = fields.name.unwrap_or(assistant.name);
    assistant.description = fields.description.or(assistant.description);
    assistant.config = fields.config.unwrap_or(assistant.config);
    assistant.context = fields.context.unwrap_or(assistant.context);
    assistant.metadata.extend(fields.metadata.unwrap_or_default());
    if query::to_bytes(&assistant).len() > MAX_BYTES {
        return Err(Error::Invalid(format!("An assistant has at most {} KiB.", MAX_BYTES >> 10)));
    }
    let mut trial = CreateRun::default();
    apply(&assistant, &mut trial);
    Context::of(&trial)?;
    Ok(assistant)
}
