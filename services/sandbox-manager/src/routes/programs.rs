//! Program agents. The gateway has checked who may do what.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use brocket_protocol::id::{EntryId, ThreadId, UserId};
use brocket_protocol::program::{
    CallRecords, CallReply, CallRequest, MAX_PROGRAM_BYTES, Program, ProgramList, ProgramOffer, SetGrants,
};
use brocket_service::{Json, Path, Query, request_id};
use serde::Deserialize;

use super::App;
use crate::Shared;
use crate::error::Error;
use crate::programs::{self, call, changes};

pub(super) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/internal/program-offers", get(offers))
        .route("/internal/programs", get(list).post(upload))
        .route("/internal/programs/{name}", get(describe).delete(delete))
        .route("/internal/programs/{name}/grants", put(grant))
        .route("/internal/programs/{name}/reload", post(reload))
        .route("/internal/programs/{name}/calls", get(calls))
        .route("/internal/threads/{id}/calls/{key}", put(run).delete(cancel))
}

async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    request_id::spawn(work).await.map_err(std::io::Error::from)?
}

#[derive(Deserialize)]
struct Freshness {
    afresh: bool,
}

async fn offers(State(shared): App, Query(asked): Query<Freshness>) -> Result<Json<Vec<ProgramOffer>>, Error> {
    programs::offers(&shared, asked.afresh).await.map(Json)
}

async fn list(State(shared): App) -> Result<Json<ProgramList>, Error> {
    Ok(Json(ProgramList { programs: programs::list(&shared).await? }))
}

async fn describe(State(shared): App, Path(name): Path<String>) -> Result<Json<Program>, Error> {
    programs::describe(&shared, &name).await.map(Json)
}

async fn upload(State(shared): App, body: Body) -> Result<Json<Program>, Error> {
    let zip = to_bytes(body, MAX_PROGRAM_BYTES).await.map_err(|cause| Error::UploadCut(cause.to_string()))?;
    to_the_end(changes::upload(shared, zip)).await.map(Json)
}

async fn delete(State(shared): App, Path(name): Path<String>) -> Result<StatusCode, Error> {
    to_the_end(changes::delete(shared, name)).await.map(|()| StatusCode::NO_CONTENT)
}

async fn grant(
    State(shared): App,
    Path(name): Path<String>,
    Json(grants): Json<SetGrants>,
) -> Result<Json<Program>, Error> {
    to_the_end(changes::grant(shared, name, grants)).await.map(Json)
}

async fn reload(State(shared): App, Path(name): Path<String>) -> Result<Json<Program>, Error> {
    to_the_end(changes::reload(shared, name)).await.map(Json)
}

#[derive(Deserialize)]
struct Whose {
    user: Option<UserId>,
}

async fn calls(
    State(shared): App,
    Path(name): Path<String>,
    Query(whose): Query<Whose>,
) -> Result<Json<CallRecords>, Error> {
    Ok(Json(CallRecords { calls: programs::calls(&shared, &name, whose.user).await? }))
}

async fn run(
    State(shared): App,
    Path(key): Path<(ThreadId, EntryId)>,
    Json(request): Json<CallRequest>,
) -> Result<Json<CallReply>, Error> {
    call::call(&shared, key, request).await.map(Json)
}

async fn cancel(State(shared): App, Path(key): Path<(ThreadId, EntryId)>) -> StatusCode {
    call::cancel(&shared, key).await;
    StatusCode::NO_CONTENT
}
