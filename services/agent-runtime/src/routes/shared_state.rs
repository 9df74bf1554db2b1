use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::id::{RunId, ThreadId, UserId};
use brocket_protocol::shared_state::{
    PutState, ReadState, StateBatch, StateEntries, StateEntry, StateOp, StateScope, StateSelection, StateWrite,
};
use brocket_service::{Json, Path, Query, User};
use brocket_store::runtime::shared_state::Address;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Routes, Shared};
use crate::App;
use crate::error::{Error, Result};
use crate::shared_state::{self, Feed, Within};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_state_key, put_state_key, delete_state_key))
        .routes(routes!(list_state_versions))
        .routes(routes!(read_state_snapshot))
        .routes(routes!(write_state_batch))
        .routes(routes!(follow_state_changes))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct KeyPath {
    scope: StateScope,
    key: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Ids {
    /// For the scope `thread`.
    thread_id: Option<ThreadId>,
    /// For the scope `run`.
    run_id: Option<RunId>,
}

impl Ids {
    fn within(&self) -> Within<'_> {
        Within(self.thread_id.as_ref(), self.run_id)
    }

    fn address(&self, path: KeyPath) -> Result<Address> {
        Ok(Address { place: self.within().place(path.scope)?, key: path.key })
    }

    async fn write(self, app: &Arc<App>, owner: UserId, write: StateWrite) -> Result<StateEntry> {
        let Self { thread_id, run_id } = self;
        let batch = StateBatch { thread_id, run_id, writes: vec![write], idempotency_key: None };
        Ok(shared_state::apply(app, owner, batch).await?.entries.remove(0))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Earlier {
    /// By default, the current one.
    version: Option<i64>,
}

/// Read a key
#[utoipa::path(get, path = "/state/{scope}/{key}", tag = "Shared state", params(KeyPath, Ids, Earlier),
    responses((status = 200, body = StateEntry)))]
async fn get_state_key(
    State(app): Shared,
    user: User,
    Path(path): Path<KeyPath>,
    Query(ids): Query<Ids>,
    Query(Earlier { version }): Query<Earlier>,
) -> Result<Json<StateEntry>> {
    let key = path.key.clone();
    let Some(version) = version else {
        let select = vec![StateSelection { scope: path.scope, keys: Some(vec![path.key]), prefix: None }];
        let read = ReadState { thread_id: ids.thread_id, run_id: ids.run_id, select };
        let found = shared_state::snapshot(&app, user.id, read).await?.entries.pop();
        return found.map(Json).ok_or_else(|| Error::NotFound(format!("There is no key `{key}`.")));
    };
    let mut found = shared_state::versions(&app, user.id, &ids.address(path)?, version.checked_add(1), Some(1)).await?;
    let found = found.entries.pop().filter(|entry| entry.version == version);
    found.map(Json).ok_or_else(|| Error::NotFound(format!("No version {version} of `{key}` is kept.")))
}

/// Set a key, add to it or append to it
#[utoipa::path(put, path = "/state/{scope}/{key}", tag = "Shared state", params(KeyPath, Ids), request_body = PutState,
    responses((status = 200, body = StateEntry), (status = 409, description = "It has another version")))]
async fn put_state_key(
    State(app): Shared,
    user: User,
    Path(KeyPath { scope, key }): Path<KeyPath>,
    Query(ids): Query<Ids>,
    Json(put): Json<PutState>,
) -> Result<Json<StateEntry>> {
    let PutState { op, value, expected_version, ttl_seconds, schema } = put;
    let write = StateWrite { scope, key, op, value, expected_version, ttl_seconds, schema };
    Ok(Json(ids.write(&app, user.id, write).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Expected {
    expected_version: Option<i64>,
}

/// Delete a key
#[utoipa::path(delete, path = "/state/{scope}/{key}", tag = "Shared state", params(KeyPath, Ids, Expected),
    responses((status = 204, description = "It is gone"), (status = 409, description = "It has another version")))]
async fn delete_state_key(
    State(app): Shared,
    user: User,
    Path(KeyPath { scope, key }): Path<KeyPath>,
    Query(ids): Query<Ids>,
    Query(Expected { expected_version }): Query<Expected>,
) -> Result<StatusCode> {
    let write = StateWrite { expected_version, ..StateWrite::new(scope, key, StateOp::Delete, None) };
    ids.write(&app, user.id, write).await.map(|_| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    /// Only versions below this one.
    before: Option<i64>,
    /// 20 by default, 100 at most.
    limit: Option<u32>,
}

/// List a key's versions, the newest first
#[utoipa::path(get, path = "/state/{scope}/{key}/versions", tag = "Shared state", params(KeyPath, Ids, Page),
    responses((status = 200, body = StateEntries)))]
async fn list_state_versions(
    State(app): Shared,
    user: User,
    Path(path): Path<KeyPath>,
    Query(ids): Query<Ids>,
    Query(page): Query<Page>,
) -> Result<Json<StateEntries>> {
    Ok(Json(shared_state::versions(&app, user.id, &ids.address(path)?, page.before, page.limit).await?))
}

/// Read keys as they all were at one moment
#[utoipa::path(post, path = "/state/snapshot", tag = "Shared state", request_body = ReadState,
    responses((status = 200, body = StateEntries)))]
async fn read_state_snapshot(
    State(app): Shared,
    user: User,
    Json(read): Json<ReadState>,
) -> Result<Json<StateEntries>> {
    if read.select.is_empty() {
        return Err(Error::Invalid("`select` needs at least one scope.".into()));
    }
    Ok(Json(shared_state::snapshot(&app, user.id, read).await?))
}

/// Apply several writes, all or none
#[utoipa::path(post, path = "/state/batch", tag = "Shared state", request_body = StateBatch,
    responses((status = 200, description = "The key that each write left behind", body = StateEntries),
        (status = 409, description = "A key has another version")))]
async fn write_state_batch(
    State(app): Shared,
    user: User,
    Json(batch): Json<StateBatch>,
) -> Result<Json<StateEntries>> {
    Ok(Json(shared_state::apply(&app, user.id, batch).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Following {
    /// The `cursor` of an earlier answer. 0 is before the user's first change.
    after: i64,
    /// By default the run or the thread that is named, and else all scopes.
    scope: Option<StateScope>,
    prefix: Option<String>,
    /// How many seconds to wait for a change, up to 60.
    wait: Option<f64>,
    /// 1,000 by default and at most.
    limit: Option<u32>,
}

/// Get the changes after a cursor, in order
#[utoipa::path(get, path = "/state/changes", tag = "Shared state", params(Following, Ids),
    responses((status = 200, body = StateEntries), (status = 410, description = "The cursor is too old")))]
async fn follow_state_changes(
    State(app): Shared,
    user: User,
    Query(ids): Query<Ids>,
    Query(following): Query<Following>,
) -> Result<Json<StateEntries>> {
    let Following { after, scope, prefix, wait, limit } = following;
    let named = ids.run_id.map(|_| StateScope::Run).or(ids.thread_id.as_ref().map(|_| StateScope::Thread));
    let place = scope.or(named).map(|scope| ids.within().place(scope)).transpose()?;
    let feed = Feed { place, prefix, after, limit, wait_seconds: wait.unwrap_or_default() };
    Ok(Json(shared_state::changes(&app, user.id, feed).await?))
}
