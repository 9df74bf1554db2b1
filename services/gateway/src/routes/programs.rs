//! Program agents. The sandbox manager keeps them, and the runtime makes the calls.

use axum::body::Body;
use axum::extract::State;
use axum::http::{Method, Request};
use brocket_protocol::gateway::Deleted;
use brocket_protocol::program::{
    CallProgram, CallRecords, MAX_PROGRAM_BYTES, Program, ProgramList, ProgramOutcome, SetGrants,
};
use brocket_service::{Admin, ApiError, Json, Path, User};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::encode;
use crate::state::App;

const AT_MANAGER: &str = "/internal/programs";

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(programs_list, programs_upload))
        .routes(routes!(programs_get, programs_delete))
        .routes(routes!(programs_grant))
        .routes(routes!(programs_reload))
        .routes(routes!(programs_call, programs_calls))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Named {
    name: String,
}

impl Named {
    fn in_path(&self) -> Result<String, ApiError> {
        // No folder has such a name.
        if self.name.len() > 255 || self.name.starts_with('.') {
            return Err(ApiError::not_found(format!("There is no program agent `{:.100}`.", self.name)));
        }
        Ok(encode(&self.name))
    }

    fn at_manager(&self, rest: &str) -> Result<String, ApiError> {
        Ok(format!("{AT_MANAGER}/{}{rest}", self.in_path()?))
    }
}

fn as_seen_by(user: &User, program: Program) -> Program {
    Program { grants: program.grants.filter(|_| user.admin), ..program }
}

/// It may wait for an installation.
async fn change<B: Serialize + Sync, R: DeserializeOwned>(
    app: &App,
    (method, route): (Method, String),
    body: Option<&B>,
) -> Result<R, ApiError> {
    let changed = app.sandboxes.call_unhurried(method, &route, body).await;
    app.programs.have_changed();
    Ok(changed?)
}

/// List the program agents
#[utoipa::path(get, path = "/api/programs", tag = "Programs", responses((status = 200, body = ProgramList)))]
async fn programs_list(State(app): State<App>, user: User) -> Result<Json<ProgramList>, ApiError> {
    let ProgramList { programs } = app.sandboxes.call(Method::GET, AT_MANAGER, None::<&()>).await?;
    Ok(Json(ProgramList { programs: programs.into_iter().map(|program| as_seen_by(&user, program)).collect() }))
}

/// Add or replace a program agent, from the zip of its folder (admin)
///
/// It answers after the installation and the health check. If they fail, an earlier version stays in use. With none,
/// the program is kept as `broken`.
#[utoipa::path(post, path = "/api/programs", tag = "Programs",
    request_body(content = String, content_type = "application/zip"), responses((status = 200, body = Program)))]
async fn programs_upload(State(app): State<App>, _: Admin, zip: Body) -> Result<Json<Program>, ApiError> {
    let zip = super::skills::whole(zip, MAX_PROGRAM_BYTES).await?;
    let request = Request::post(AT_MANAGER).body(zip.into()).map_err(ApiError::internal)?;
    let reply = app.sandboxes.expect_success(request).await;
    app.programs.have_changed();
    Ok(Json(app.sandboxes.read(reply?.into_body()).await?))
}

/// One program agent
#[utoipa::path(get, path = "/api/programs/{name}", tag = "Programs", params(Named),
    responses((status = 200, body = Program)))]
async fn programs_get(State(app): State<App>, user: User, Path(named): Path<Named>) -> Result<Json<Program>, ApiError> {
    Ok(Json(as_seen_by(&user, app.sandboxes.call(Method::GET, &named.at_manager("")?, None::<&()>).await?)))
}

/// Delete a program agent, with its grants and caches (admin)
#[utoipa::path(delete, path = "/api/programs/{name}", tag = "Programs", params(Named),
    responses((status = 200, body = Deleted)))]
async fn programs_delete(
    State(app): State<App>,
    _: Admin,
    Path(named): Path<Named>,
) -> Result<Json<Deleted>, ApiError> {
    change::<(), ()>(&app, (Method::DELETE, named.at_manager("")?), None).await?;
    Ok(Json(Deleted::of(named.name)))
}

/// Replace the hosts and secrets of a program agent (admin)
#[utoipa::path(put, path = "/api/programs/{name}/grants", tag = "Programs", params(Named), request_body = SetGrants,
    responses((status = 200, body = Program)))]
async fn programs_grant(
    State(app): State<App>,
    _: Admin,
    Path(named): Path<Named>,
    Json(grants): Json<SetGrants>,
) -> Result<Json<Program>, ApiError> {
    change(&app, (Method::PUT, named.at_manager("/grants")?), Some(&grants)).await.map(Json)
}

/// Load and check a program agent again, and end its pause (admin)
#[utoipa::path(post, path = "/api/programs/{name}/reload", tag = "Programs", params(Named),
    responses((status = 200, body = Program)))]
async fn programs_reload(
    State(app): State<App>,
    _: Admin,
    Path(named): Path<Named>,
) -> Result<Json<Program>, ApiError> {
    change(&app, (Method::POST, named.at_manager("/reload")?), None::<&()>).await.map(Json)
}

/// Call a program agent, with no model
///
/// A program that ran and failed is a 200 with `call.error`. Bad input is a 422, and a program that is paused or
/// broken a 409.
#[utoipa::path(post, path = "/api/programs/{name}/calls", tag = "Programs", params(Named), request_body = CallProgram,
    responses((status = 200, body = ProgramOutcome)))]
async fn programs_call(
    State(app): State<App>,
    user: User,
    Path(named): Path<Named>,
    Json(call): Json<CallProgram>,
) -> Result<Json<ProgramOutcome>, ApiError> {
    let route = format!("/internal/runtime/users/{}/programs/{}/calls", user.id, named.in_path()?);
    Ok(Json(app.runtime.call_unhurried(Method::POST, &route, Some(&call)).await?))
}

/// A program agent's latest calls: your own, or for an admin everybody's
#[utoipa::path(get, path = "/api/programs/{name}/calls", tag = "Programs", params(Named),
    responses((status = 200, body = CallRecords)))]
async fn programs_calls(
    State(app): State<App>,
    user: User,
    Path(named): Path<Named>,
) -> Result<Json<CallRecords>, ApiError> {
    let whose = if user.admin { String::new() } else { format!("?user={}", user.id) };
    Ok(Json(app.sandboxes.call(Method::GET, &named.at_manager(&format!("/calls{whose}"))?, None::<&()>).await?))
}
