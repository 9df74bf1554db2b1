use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use brocket_protocol::cron::{CreateCron, Cron, Firing, PatchCron, PreviewCron, SearchCrons};
use brocket_protocol::id::{CronId, ThreadId};
use brocket_protocol::time::Timestamp;
use brocket_service::{Json, Path, Query, User};
use utoipa_axum::routes;

use super::parameters::Parameters;
use super::{Routes, Shared, bodies};
use crate::crons;
use crate::error::Result;
use crate::query::{self, Selection};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_cron))
        .routes(routes!(create_thread_cron))
        .routes(routes!(search_crons))
        .routes(routes!(count_crons))
        .routes(routes!(preview_cron))
        .routes(routes!(get_cron, patch_cron, delete_cron))
        .routes(routes!(list_firings, fire_cron))
}

/// Schedule runs, each in a new thread
#[utoipa::path(post, path = "/runs/crons", tag = "Crons", request_body = CreateCron, responses((status = 200, body = Cron)))]
async fn create_cron(State(app): Shared, user: User, Json(create): Json<CreateCron>) -> Result<Json<Cron>> {
    crons::create(&app, user.id, None, create).await.map(Json)
}

/// Schedule runs in a thread
#[utoipa::path(post, path = "/threads/{thread_id}/runs/crons", tag = "Crons", params(("thread_id" = ThreadId, Path)),
    request_body = CreateCron, responses((status = 200, body = Cron)))]
async fn create_thread_cron(
    State(app): Shared,
    user: User,
    Path(thread): Path<ThreadId>,
    Json(create): Json<CreateCron>,
) -> Result<Json<Cron>> {
    crons::create(&app, user.id, Some(thread), create).await.map(Json)
}

/// Find crons
#[utoipa::path(post, path = "/runs/crons/search", tag = "Crons", request_body = SearchCrons,
    responses((status = 200, body = Vec<Cron>)))]
async fn search_crons(State(app): Shared, user: User, Json(search): Json<SearchCrons>) -> Result<Response> {
    let (page, selection) =
        (query::page(search.limit, 10, search.offset)?, Selection::of::<Cron>(search.select.clone())?);
    Ok(bodies::page(&crons::search(&app, user.id, &search).await?, page, &selection))
}

/// Count crons
#[utoipa::path(post, path = "/runs/crons/count", tag = "Crons", request_body = SearchCrons,
    responses((status = 200, body = u32, content_type = "application/json")))]
async fn count_crons(State(app): Shared, user: User, Json(search): Json<SearchCrons>) -> Result<Json<usize>> {
    Ok(Json(crons::search(&app, user.id, &search).await?.len()))
}

/// Get the next five times of a schedule, without saving it
#[utoipa::path(post, path = "/runs/crons/preview", tag = "Crons", request_body = PreviewCron,
    responses((status = 200, body = Vec<Timestamp>)))]
async fn preview_cron(Json(preview): Json<PreviewCron>) -> Result<Json<Vec<Timestamp>>> {
    crons::preview(&preview).map(Json)
}

/// Get a cron
#[utoipa::path(get, path = "/runs/crons/{cron_id}", tag = "Crons", params(("cron_id" = CronId, Path)),
    responses((status = 200, body = Cron)))]
async fn get_cron(State(app): Shared, user: User, Path(id): Path<CronId>) -> Result<Json<Cron>> {
    crons::show(&app, user.id, id).await.map(Json)
}

/// Change a cron, or switch it on or off
#[utoipa::path(patch, path = "/runs/crons/{cron_id}", tag = "Crons", params(("cron_id" = CronId, Path)),
    request_body = PatchCron, responses((status = 200, body = Cron)))]
async fn patch_cron(
    State(app): Shared,
    user: User,
    Path(id): Path<CronId>,
    Json(patch): Json<PatchCron>,
) -> Result<Json<Cron>> {
    crons::patch(&app, user.id, id, patch).await.map(Json)
}

/// Delete a cron. Its threads and runs stay
#[utoipa::path(delete, path = "/runs/crons/{cron_id}", tag = "Crons", params(("cron_id" = CronId, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_cron(State(app): Shared, user: User, Path(id): Path<CronId>) -> Result<StatusCode> {
    crons::delete(&app, user.id, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List a cron's firings with their results, newest first
#[utoipa::path(get, path = "/runs/crons/{cron_id}/firings", tag = "Crons",
    params(("cron_id" = CronId, Path), ("limit" = Option<u32>, Query), ("offset" = Option<u32>, Query)),
    responses((status = 200, body = Vec<Firing>)))]
async fn list_firings(
    State(app): Shared,
    user: User,
    Path(id): Path<CronId>,
    Query(query): Query<Parameters>,
) -> Result<Json<Vec<Firing>>> {
    let page = query::page(query.one("limit")?, 10, query.one("offset")?)?;
    Ok(Json(app.store.firings(crons::find(&app, user.id, id).await?.cron.cron_id, page).await?))
}

/// Fire a cron now, even one that is switched off
#[utoipa::path(post, path = "/runs/crons/{cron_id}/firings", tag = "Crons", params(("cron_id" = CronId, Path)),
    responses((status = 200, body = Firing), (status = 409, description = "Its last run has not ended")))]
async fn fire_cron(State(app): Shared, user: User, Path(id): Path<CronId>) -> Result<Json<Firing>> {
    crons::fire_now(&app, &crons::find(&app, user.id, id).await?).await.map(Json)
}
