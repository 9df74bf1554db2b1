//! A user's skills: the public ones, and their own.

use std::collections::BTreeMap;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use brocket_protocol::id::ThreadId;
use brocket_protocol::skill::{
    MAX_ARCHIVE_BYTES, SkillCategory, SkillContent, SkillDetail, SkillInstalled, SkillList, SkillSwitch,
};
use brocket_service::{ApiError, Json, Path, Query, User, read_within};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::media::{self, Purpose};
use crate::owned_thread::{OwnedThread, encode_path};
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(skills_list))
        .routes(routes!(skills_list_custom, skills_upload))
        .routes(routes!(skills_install))
        .routes(routes!(skills_get, skills_switch))
        .routes(routes!(skills_export))
        .routes(routes!(skills_get_custom, skills_save, skills_delete))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Named {
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Replacing {
    /// Without it, a skill of yours that has the same name is a conflict.
    #[serde(default)]
    replace: bool,
}

#[derive(Deserialize, ToSchema)]
struct InstallSkill {
    #[schema(value_type = String)]
    thread_id: ThreadId,
    /// Such as `/mnt/user-data/outputs/a.skill`.
    path: String,
    /// Without it, a skill of yours that has the same name is a conflict.
    #[serde(default)]
    replace: bool,
}

/// Your skills and the public ones, by name
///
/// One that cannot load is listed with its `error`.
#[utoipa::path(get, path = "/api/skills", tag = "Skills", responses((status = 200, body = SkillList)))]
async fn skills_list(State(app): State<App>, user: User) -> Result<Json<SkillList>, ApiError> {
    Ok(Json(SkillList { skills: app.skills.list(&app, user.id).await? }))
}

/// Your own skills
#[utoipa::path(get, path = "/api/skills/custom", tag = "Skills", responses((status = 200, body = SkillList)))]
async fn skills_list_custom(State(app): State<App>, user: User) -> Result<Json<SkillList>, ApiError> {
    let mut skills = app.skills.list(&app, user.id).await?;
    skills.retain(|skill| skill.category == SkillCategory::Custom);
    Ok(Json(SkillList { skills }))
}

/// A skill, with its text
#[utoipa::path(get, path = "/api/skills/{name}", tag = "Skills", params(Named), responses((status = 200, body = SkillDetail)))]
async fn skills_get(
    State(app): State<App>,
    user: User,
    Path(Named { name }): Path<Named>,
) -> Result<Json<SkillDetail>, ApiError> {
    app.skills.detail(&app, user.id, &name, false).await.map(Json)
}

/// Switch a skill on or off, for yourself
#[utoipa::path(put, path = "/api/skills/{name}", tag = "Skills", params(Named), request_body = SkillSwitch,
    responses((status = 200, body = SkillDetail)))]
async fn skills_switch(
    State(app): State<App>,
    user: User,
    Path(Named { name }): Path<Named>,
    Json(SkillSwitch { enabled }): Json<SkillSwitch>,
) -> Result<Json<SkillDetail>, ApiError> {
    let mut detail = app.skills.detail(&app, user.id, &name, false).await?;
    if let Some(cause) = detail.skill.error.as_ref().filter(|_| enabled) {
        return Err(ApiError::conflict(format!("The skill cannot load. {cause}")));
    }
    app.skills.choose(&app, user.id, &BTreeMap::from([(name, enabled)])).await?;
    detail.skill.enabled = enabled;
    Ok(Json(detail))
}

/// Download a skill as a `.skill` file, which is a zip
#[utoipa::path(get, path = "/api/skills/{name}/export", tag = "Skills", params(Named),
    responses((status = 200, description = "The zip", content_type = "application/octet-stream")))]
async fn skills_export(
    State(app): State<App>,
    user: User,
    Path(Named { name }): Path<Named>,
) -> Result<Response, ApiError> {
    let zip = app.skills.export(&app, user.id, &name).await?;
    Ok((media::headers(&format!("{name}.skill"), Purpose::Download), zip).into_response())
}

/// One of your own skills, with its text
#[utoipa::path(get, path = "/api/skills/custom/{name}", tag = "Skills", params(Named),
    responses((status = 200, body = SkillDetail)))]
async fn skills_get_custom(
    State(app): State<App>,
    user: User,
    Path(Named { name }): Path<Named>,
) -> Result<Json<SkillDetail>, ApiError> {
    app.skills.detail(&app, user.id, &name, true).await.map(Json)
}

/// Create a skill, or replace its SKILL.md
///
/// Its other files stay. With a public skill's name, it stands in for that one.
#[utoipa::path(put, path = "/api/skills/custom/{name}", tag = "Skills", params(Named), request_body = SkillContent,
    responses((status = 200, body = SkillDetail)))]
async fn skills_save(
    State(app): State<App>,
    user: User,
    Path(Named { name }): Path<Named>,
    Json(content): Json<SkillContent>,
) -> Result<Json<SkillDetail>, ApiError> {
    app.skills.save(&app, user.id, &name, &content).await?;
    app.skills.detail(&app, user.id, &name, true).await.map(Json)
}

/// Delete one of your own skills, with its files
#[utoipa::path(delete, path = "/api/skills/custom/{name}", tag = "Skills", params(Named),
    responses((status = 200, description = "`{\"success\": true}`", body = Object)))]
async fn skills_delete(
    State(app): State<App>,
    user: User,
    Path(Named { name }): Path<Named>,
) -> Result<Json<Value>, ApiError> {
    app.skills.remove(&app, user.id, &name).await.map(|()| Json(json!({"success": true})))
}

/// Install a skill from a zip among a thread's files
#[utoipa::path(post, path = "/api/skills/install", tag = "Skills", request_body = InstallSkill,
    responses((status = 200, body = SkillInstalled)))]
async fn skills_install(
    State(app): State<App>,
    user: User,
    Json(asked): Json<InstallSkill>,
) -> Result<Json<SkillInstalled>, ApiError> {
    let thread = OwnedThread::of(&app, user.id, asked.thread_id).await?;
    let route = thread.at_manager(&format!("/files/{}", encode_path(&asked.path)?));
    let file = app.sandboxes.open(Method::GET, &route, None::<&()>).await?;
    install(&app, user, file, asked.replace).await
}

/// Install a skill from the zip that is the request's body
#[utoipa::path(post, path = "/api/skills/custom", tag = "Skills", params(Replacing),
    request_body(content = String, content_type = "application/zip"), responses((status = 200, body = SkillInstalled)))]
async fn skills_upload(
    State(app): State<App>,
    user: User,
    Query(Replacing { replace }): Query<Replacing>,
    body: Body,
) -> Result<Json<SkillInstalled>, ApiError> {
    install(&app, user, body, replace).await
}

async fn install(app: &App, user: User, zip: Body, replace: bool) -> Result<Json<SkillInstalled>, ApiError> {
    let skill_name = app.skills.install(app, user.id, whole(zip, MAX_ARCHIVE_BYTES).await?, replace).await?;
    Ok(Json(SkillInstalled { success: true, message: format!("The skill {skill_name} is installed."), skill_name }))
}

pub(super) async fn whole(zip: Body, most: usize) -> Result<Bytes, ApiError> {
    read_within(zip, most, || format!("The zip may have at most {} MiB.", most >> 20)).await.map(Bytes::from)
}
