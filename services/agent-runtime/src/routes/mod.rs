//! The HTTP routes, one resource to a file.

mod assistants;
mod batch;
mod bodies;
mod crons;
mod feedback;
mod internal;
mod items;
mod limits;
mod monitor;
mod parameters;
mod recalls;
mod runs;
mod shared_state;
mod sharing;
mod state;
mod streams;
mod threads;

use std::sync::Arc;

use axum::Router;
use brocket_service::{Authenticator, Secret, Service, require_paced_user, require_service};
use utoipa_axum::router::OpenApiRouter;

use crate::App;

type Routes = OpenApiRouter<Arc<App>>;
type Shared = axum::extract::State<Arc<App>>;

fn public() -> Routes {
    let resources = [
        threads::routes,
        state::routes,
        recalls::routes,
        runs::routes,
        streams::routes,
        batch::routes,
        crons::routes,
        monitor::routes,
        assistants::routes,
        items::routes,
        shared_state::routes,
    ];
    Routes::new().nest("/api/langgraph", resources.into_iter().fold(Routes::new(), |all, routes| all.merge(routes())))
}

pub(crate) fn router(app: &Arc<App>, auth: Arc<dyn Authenticator>, secret: &Secret) -> Router {
    let public = Router::from(public()).with_state(app.clone());
    let internal = internal::routes()
        .merge(limits::routes())
        .merge(sharing::routes())
        .merge(feedback::routes())
        .with_state(app.clone());
    require_paced_user(public, auth, app.limiter.clone()).merge(require_service(
        internal,
        secret,
        Service::AgentRuntime,
    ))
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    // utoipa does not collect the types of query parameters by itself.
    #[derive(utoipa::OpenApi)]
    #[openapi(components(schemas(brocket_protocol::run::CancelAction, brocket_protocol::values::Decision)))]
    struct Parameters;
    public().into_openapi().merge_from(<Parameters as utoipa::OpenApi>::openapi())
}
