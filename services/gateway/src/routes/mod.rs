//! The gateway's routes, one resource a file, and the guard that each group stands behind.

mod account;
mod agents;
mod artifacts;
mod audit;
mod auth;
mod conversation;
mod conversation_search;
mod docs;
mod documents;
mod facts;
mod feedback;
mod folders;
mod internal;
mod invitations;
mod knowledge;
mod limits;
mod local_model;
mod mcp;
mod memory;
mod memory_for_runs;
mod memory_index;
mod models;
mod network;
mod programs;
mod search;
mod shares;
mod skills;
mod terminal;
mod thread_export;
mod threads;
mod tool_policy;
mod uploads;
mod usage;
mod users;
mod workflows;

use axum::Router;
use brocket_service::{Secret, Service, require_paced_user, require_service};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::state::App;

/// A new resource goes here, and so needs a credential.
fn guarded() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(auth::routes())
        .merge(account::routes())
        .merge(users::routes())
        .merge(invitations::routes())
        .merge(audit::routes())
        .merge(models::routes())
        .merge(local_model::routes())
        .merge(tool_policy::routes())
        .merge(usage::routes())
        .merge(limits::routes())
        .merge(mcp::routes())
        .merge(memory::routes())
        .merge(facts::routes())
        .merge(memory_index::routes())
        .merge(agents::routes())
        .merge(skills::routes())
        .merge(threads::routes())
        .merge(conversation::routes())
        .merge(thread_export::routes())
        .merge(shares::routes())
        .merge(conversation_search::routes())
        .merge(knowledge::routes())
        .merge(feedback::routes())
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
    let audited = axum::middleware::from_fn_with_state(app.clone(), crate::accounts::audit::watch);
    let bound = |routes: Router<App>| routes.with_state(app.clone());
    require_paced_user(
        bound(Router::from(guarded()).route_layer(audited)),
        app.accounts.clone(),
        app.limits.limiter.clone(),
    )
    .merge(require_service(bound(internal::routes()), secret, Service::Gateway))
    .merge(bound(auth::open_routes().into()))
    .merge(bound(shares::open_routes().into()))
    .merge(docs::routes(other_apis))
}

pub(crate) fn described() -> OpenApi {
    guarded().merge(auth::open_routes()).merge(shares::open_routes()).into_openapi()
}
