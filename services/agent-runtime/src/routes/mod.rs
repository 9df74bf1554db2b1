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
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use crate::App;

type Shared = axum::extract::State<Arc<App>>;

/// Public routes, each under its whole path. A nested router would take every request's URI apart and build it again.
struct Routes(OpenApiRouter<Arc<App>>);

impl Routes {
    fn new() -> Self {
        Self(OpenApiRouter::new())
    }

    fn routes(self, (schemas, mut paths, handlers): UtoipaMethodRouter<Arc<App>>) -> Self {
        paths.paths = paths.paths.into_iter().map(|(path, item)| (format!("/api/langgraph{path}"), item)).collect();
        Self(self.0.routes((schemas, paths, handlers)))
    }
}

fn public() -> OpenApiRouter<Arc<App>> {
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
    resources.into_iter().fold(OpenApiRouter::new(), |all, routes| all.merge(routes().0))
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
