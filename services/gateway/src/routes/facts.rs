//! Facts and the profile. As in DeerFlow, every change answers with the whole of them.

use axum::extract::State;
use brocket_memory::notebook::{Author, Notebook, Refusal};
use brocket_protocol::memory::facts::{FactChange, MemoryImport, NewFact, SectionChange, SectionName, WholeMemory};
use brocket_service::{ApiError, Json, Path, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::memory::scope;
use crate::state::App;

/// Room for the longest text with all its versions.
const FACT_BYTES: usize = 384 << 10;

type Answer = Result<Json<WholeMemory>, ApiError>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(memory_export))
        .routes(routes!(memory_import))
        .routes(routes!(facts_add))
        .routes(routes!(facts_change, facts_delete))
        .routes(routes!(profile_set))
}

async fn edit<T>(app: &App, user: &User, change: impl Fn(&mut Notebook) -> Result<T, Refusal>) -> Answer {
    app.facts.edit(user.id, change).await?;
    app.facts.whole(user.id).await.map(Json)
}

/// Export your facts and profile, with their history
#[utoipa::path(get, path = "/api/memory/export", tag = "Memory", responses((status = 200, body = WholeMemory)))]
async fn memory_export(State(app): State<App>, user: User) -> Answer {
    app.facts.whole(user.id).await.map(Json)
}

/// Import an export of Brocket's or DeerFlow's
///
/// It is added to what you have. A fact with the same id is replaced, and so is a section that the export fills.
#[utoipa::path(post, path = "/api/memory/import", tag = "Memory", request_body = MemoryImport,
    responses((status = 200, body = WholeMemory)))]
async fn memory_import(State(app): State<App>, user: User, Json(mut import): Json<MemoryImport>) -> Answer {
    let (facts, most) = (import.facts.as_deref_mut().unwrap_or_default(), app.facts.settings.max_facts);
    if facts.len() > most {
        return Err(ApiError::too_large(Refusal::Full(most).to_string()));
    }
    for (nth, fact) in facts.iter_mut().enumerate() {
        if serde_json::to_vec(fact).map_err(ApiError::internal)?.len() > FACT_BYTES {
            return Err(ApiError::too_large(format!("`facts[{nth}]` has over {} KiB in all.", FACT_BYTES >> 10)));
        }
        fact.agent = scope(fact.agent.as_deref());
    }
    edit(&app, &user, |book| book.import(import.clone())).await
}

/// Add a fact
#[utoipa::path(post, path = "/api/memory/facts", tag = "Memory", request_body = NewFact,
    responses((status = 200, body = WholeMemory)))]
async fn facts_add(State(app): State<App>, user: User, Json(fact): Json<NewFact>) -> Answer {
    let fact = NewFact { agent: scope(fact.agent.as_deref()), ..fact };
    edit(&app, &user, |book| book.add(fact.clone(), &Author::Person)).await
}

/// Change or pin a fact
#[utoipa::path(patch, path = "/api/memory/facts/{fact_id}", tag = "Memory", params(("fact_id" = String, Path)),
    request_body = FactChange, responses((status = 200, body = WholeMemory)))]
async fn facts_change(
    State(app): State<App>,
    user: User,
    Path(id): Path<String>,
    Json(change): Json<FactChange>,
) -> Answer {
    edit(&app, &user, |book| book.update(&id, change.clone(), &Author::Person)).await
}

/// Delete a fact with its history
#[utoipa::path(delete, path = "/api/memory/facts/{fact_id}", tag = "Memory", params(("fact_id" = String, Path)),
    responses((status = 200, body = WholeMemory)))]
async fn facts_delete(State(app): State<App>, user: User, Path(id): Path<String>) -> Answer {
    edit(&app, &user, |book| book.delete(&id, &Author::Person)).await
}

/// Rewrite a section of your profile
#[utoipa::path(put, path = "/api/memory/profile/{section}", tag = "Memory", params(("section" = inline(SectionName), Path)),
    request_body = SectionChange, responses((status = 200, body = WholeMemory)))]
async fn profile_set(
    State(app): State<App>,
    user: User,
    Path(name): Path<SectionName>,
    Json(change): Json<SectionChange>,
) -> Answer {
    edit(&app, &user, |book| book.summarise(name, &change.summary, &Author::Person)).await
}
