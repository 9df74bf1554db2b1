use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::routing::get;
use brocket_protocol::id::UserId;
use brocket_protocol::skill::{MAX_ARCHIVE_BYTES, Shelf, SkillContent, SkillDetail};
use brocket_service::{Json, Path, Query};
use brocket_skills::Library;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::App;
use crate::error::Error;
use crate::{Shared, blocking};

/// Each holds a whole skill in memory, and a zip of 70 kB can unpack to 64 MiB.
static ARCHIVES: Semaphore = Semaphore::const_new(2);

pub(super) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/internal/users/{user}/skills", get(list).patch(choose).post(install))
        .route("/internal/users/{user}/skill", get(read).put(save).delete(remove))
        .route("/internal/users/{user}/skill/archive", get(export))
}

/// The name is in the query, since a folder that cannot load may be called anything.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    name: String,
    only_custom: bool,
    thorough: bool,
    replace: bool,
}

/// Whatever the answer shows of the folders, the user's next job sees too.
async fn in_library<T: Send + 'static>(
    shared: &Arc<Shared>,
    user: UserId,
    work: impl FnOnce(&Library) -> Result<T, brocket_skills::Error> + Send + 'static,
) -> Result<T, Error> {
    blocking(shared, move |shared| {
        let result = work(&shared.skills.library);
        shared.skills.doubt(user);
        Ok(result?)
    })
    .await
}

/// The place is kept until the work ends, even if the request is dropped.
async fn with_archive<T: Send + 'static>(
    shared: &Arc<Shared>,
    user: UserId,
    work: impl FnOnce(&Library) -> Result<T, brocket_skills::Error> + Send + 'static,
) -> Result<T, Error> {
    let place = ARCHIVES.acquire().await;
    in_library(shared, user, move |library| {
        let _place = place;
        work(library)
    })
    .await
}

async fn list(State(shared): App, Path(user): Path<UserId>, Query(asked): Query<Asked>) -> Result<Json<Shelf>, Error> {
    match asked.thorough {
        true => in_library(&shared, user, move |library| library.shelf(user, true)).await.map(Json),
        // A run is waiting, and must not wait for a mirror that is being written.
        false => blocking(&shared, move |shared| Ok(shared.skills.library.shelf(user, false)?)).await.map(Json),
    }
}

async fn choose(
    State(shared): App,
    Path(user): Path<UserId>,
    Json(choices): Json<BTreeMap<String, bool>>,
) -> Result<(), Error> {
    in_library(&shared, user, move |library| library.choose(user, choices)).await
}

async fn install(
    State(shared): App,
    Path(user): Path<UserId>,
    Query(asked): Query<Asked>,
    body: Body,
) -> Result<Json<String>, Error> {
    let zip = to_bytes(body, MAX_ARCHIVE_BYTES).await.map_err(|cause| Error::UploadCut(cause.to_string()))?;
    with_archive(&shared, user, move |library| library.install(user, &zip, asked.replace)).await.map(Json)
}

async fn read(
    State(shared): App,
    Path(user): Path<UserId>,
    Query(asked): Query<Asked>,
) -> Result<Json<SkillDetail>, Error> {
    in_library(&shared, user, move |library| library.detail(user, &asked.name, asked.only_custom)).await.map(Json)
}

async fn save(
    State(shared): App,
    Path(user): Path<UserId>,
    Query(asked): Query<Asked>,
    Json(SkillContent { content }): Json<SkillContent>,
) -> Result<(), Error> {
    in_library(&shared, user, move |library| library.save(user, &asked.name, &content)).await
}

async fn remove(State(shared): App, Path(user): Path<UserId>, Query(asked): Query<Asked>) -> Result<(), Error> {
    in_library(&shared, user, move |library| library.remove(user, &asked.name)).await
}

async fn export(State(shared): App, Path(user): Path<UserId>, Query(asked): Query<Asked>) -> Result<Vec<u8>, Error> {
    with_archive(&shared, user, move |library| library.export(user, &asked.name)).await
}
