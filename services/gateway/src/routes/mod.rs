//! The gateway's routes, one resource a file, and the guard that each group stands behind.

mod agents;
mod artifacts;
mod auth;
mod conversation;
mod docs;
mod documents;
mod folders;
mod internal;
mod local_model;
mod mcp;
mod models;
mod network;
mod programs;
mod search;
mod skills;
mod terminal;
mod threads;
mod tool_policy;
mod uploads;
mod workflows;

use axum::Router;
use brocket_service::{Secret, Service, require_service, require_user};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::state::App;

/// A new resource goes here, and so needs a credential.
fn guarded() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(auth::routes())
        .merge(models::routes())
        .merge(local_model::routes())
        .merge(tool_policy::routes())
        .merge(mcp::routes())
        .merge(agents::routes())
        .merge(skills::routes())
        .merge(threads::routes())
        .merge(conversation::routes())
        .merge(uploads::routes())
        .merge(artifacts::routes())
        .merge(folders::routes())
        .merge(documents::routes())
        .merge(network::routes())
        .merge(programs::routes())
        .merge(search::routes())
        .merge(terminal::routes())
        .merge(workflows::routes())
}

pub(crate) fn router(app: App, secret: &Secret, other_apis: fn() -> OpenApi) -> Router {
    let bound = |routes: Router<App>| routes.with_state(app.clone());
    require_user(bound(guarded().into()), app.accounts.clone())
        .merge(require_service(bound(internal::routes()), secret, Service::Gateway))
        .merge(bound(auth::open_routes().into()))
        .merge(docs::routes(other_apis))
}

pub(crate) fn described() -> OpenApi {
    guarded().merge(auth::open_routes()).into_openapi()
}
