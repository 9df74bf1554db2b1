//! The routes that stay open while a run works: streams and waits.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::run::{CreateRun, CustomEvent, OnDisconnect, RunError, StreamMode};
use brocket_protocol::values::Values;
use brocket_service::{Json, Path, Query, User};
use brocket_store::runtime::RunRow;
use bytes::Bytes;
use serde_json::json;
use utoipa_axum::routes;

use super::bodies::{CancelOnDrop, kept_alive};
use super::parameters::Parameters;
use super::runs::{RunPath, address, content_location};
use super::{Routes, Shared};
use crate::error::{Error, Result};
use crate::query::to_bytes;
use crate::stream::{EventId, Listener, follow};
use crate::{App, runs, views};

const UNBUFFERED: [(HeaderName, &str); 2] =
    [(header::CACHE_CONTROL, "no-store"), (HeaderName::from_static("x-accel-buffering"), "no")];

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(stream_run))
        .routes(routes!(stream_stateless_run))
        .routes(routes!(join_stream))
        .routes(routes!(wait_for_run))
        .routes(routes!(wait_for_stateless_run))
        .routes(routes!(join_run))
}

fn modes_of(request: &CreateRun) -> Vec<StreamMode> {
    let asked = request.stream_mode.as_ref().map(|modes| modes.as_slice()).filter(|modes| !modes.is_empty());
    asked.unwrap_or(&[StreamMode::Values]).to_vec()
}

fn events(app: &App, run: &RunRow, listener: Listener, cancel: CancelOnDrop) -> Response {
    let headers = [(header::CONTENT_TYPE, "text/event-stream".into()), (header::LOCATION, address(run) + "/stream")];
    (headers, UNBUFFERED, kept_alive(app, follow(listener), ": heartbeat\n\n", cancel)).into_response()
}

/// The status is sent before the run has ended, so a failure is in the body.
fn result(app: &Arc<App>, run: &RunRow, cancel: CancelOnDrop) -> Response {
    let (shared, id) = (app.clone(), run.id);
    let outcome = futures_util::stream::once(async move {
        Ok(match runs::ended(&shared, id).await? {
            Some(RunRow { error: Some(error), .. }) => failure(&error),
            Some(run) => to_bytes(&views::outcome(&*runs::final_state(&shared, &run).await?)).into(),
            None => failure(&RunError::new("RunNotFound", "The run was rolled back or deleted.")),
        })
    });
    let headers = [(header::CONTENT_TYPE, "application/json".into()), (header::LOCATION, address(run) + "/join")];
    (headers, UNBUFFERED, kept_alive(app, outcome, "\n", cancel)).into_response()
}

fn failure(error: &RunError) -> Bytes {
    to_bytes(&json!({"__error__": error})).into()
}

#[derive(Clone, Copy)]
enum Reply {
    Events,
    Result,
}

async fn start(
    app: &Arc<App>,
    user: &User,
    thread: Option<ThreadId>,
    request: CreateRun,
    reply: Reply,
) -> Result<Response> {
    let stateless = thread.is_none();
    let (run, request) = runs::create(app, user.id, thread, request).await?;
    let cancel = CancelOnDrop::new(app, &run, request.on_disconnect == Some(OnDisconnect::Cancel));
    let response = match reply {
        Reply::Result => result(app, &run, cancel),
        Reply::Events => {
            let listener = Listener::new(app.clone(), &run, modes_of(&request), Some(EventId::default())).await?;
            events(app, &run, listener, cancel)
        }
    };
    Ok(([content_location(&run, stateless)], response).into_response())
}

/// Start a run and stream it
#[utoipa::path(post, path = "/threads/{thread_id}/runs/stream", tag = "Runs", params(("thread_id" = ThreadId, Path)),
    request_body = CreateRun, responses((status = 200, description = "Server-sent events", content_type = "text/event-stream")))]
async fn stream_run(
    State(app): Shared,
    user: User,
    Path(thread): Path<ThreadId>,
    Json(request): Json<CreateRun>,
) -> Result<Response> {
    start(&app, &user, Some(thread), request, Reply::Events).await
}

/// Start a run without a thread and stream it
#[utoipa::path(post, path = "/runs/stream", tag = "Runs", request_body = CreateRun,
    responses((status = 200, description = "Server-sent events", content_type = "text/event-stream")))]
async fn stream_stateless_run(State(app): Shared, user: User, Json(request): Json<CreateRun>) -> Result<Response> {
    start(&app, &user, None, request, Reply::Events).await
}

/// Start a run and wait for its values
#[utoipa::path(post, path = "/threads/{thread_id}/runs/wait", tag = "Runs", params(("thread_id" = ThreadId, Path)),
    request_body = CreateRun, responses((status = 200, description = "The values, or `__error__`", body = Values)))]
async fn wait_for_run(
    State(app): Shared,
    user: User,
    Path(thread): Path<ThreadId>,
    Json(request): Json<CreateRun>,
) -> Result<Response> {
    start(&app, &user, Some(thread), request, Reply::Result).await
}

/// Start a run without a thread and wait for its values
#[utoipa::path(post, path = "/runs/wait", tag = "Runs", request_body = CreateRun,
    responses((status = 200, description = "The values, or `__error__`", body = Values)))]
async fn wait_for_stateless_run(State(app): Shared, user: User, Json(request): Json<CreateRun>) -> Result<Response> {
    start(&app, &user, None, request, Reply::Result).await
}

/// Join a run's stream
#[utoipa::path(get, path = "/threads/{thread_id}/runs/{run_id}/stream", tag = "Runs",
    params(("thread_id" = ThreadId, Path), ("run_id" = RunId, Path),
           ("stream_mode" = Option<Vec<StreamMode>>, Query, description = "By default the run's own"),
           ("cancel_on_disconnect" = Option<bool>, Query),
           ("Last-Event-ID" = Option<String>, Header, description = "Replay what followed it; `-1` replays everything")),
    responses((status = 200, description = "Server-sent events. The schema is that of `custom` ones", body = CustomEvent,
               content_type = "text/event-stream")))]
async fn join_stream(
    State(app): Shared,
    user: User,
    Path((thread, run)): RunPath,
    Query(query): Query<Parameters>,
    headers: HeaderMap,
) -> Result<Response> {
    let seen = headers.get("last-event-id").filter(|id| !id.is_empty());
    let seen = seen.map(|id| id.to_str().unwrap_or_default().parse()).transpose();
    let seen = seen.map_err(|cause: &str| Error::Invalid(cause.into()))?;
    let (asked, cancels) = (query.list("stream_mode")?, query.flag("cancel_on_disconnect")?);
    let (run, request) = runs::find(&app, user.id, &thread, run).await?;
    let modes = if asked.is_empty() { modes_of(&request) } else { asked };
    let listener = Listener::new(app.clone(), &run, modes, seen).await?;
    Ok(([content_location(&run, false)], events(&app, &run, listener, CancelOnDrop::new(&app, &run, cancels)))
        .into_response())
}

/// Wait for a run's values
#[utoipa::path(get, path = "/threads/{thread_id}/runs/{run_id}/join", tag = "Runs",
    params(("thread_id" = ThreadId, Path), ("run_id" = RunId, Path), ("cancel_on_disconnect" = Option<bool>, Query)),
    responses((status = 200, description = "The values, or `__error__`", body = Values)))]
async fn join_run(
    State(app): Shared,
    user: User,
    Path((thread, run)): RunPath,
    Query(query): Query<Parameters>,
) -> Result<Response> {
    let cancels = query.flag("cancel_on_disconnect")?;
    match runs::find(&app, user.id, &thread, run).await {
        Ok((run, _)) => Ok(result(&app, &run, CancelOnDrop::new(&app, &run, cancels))),
        Err(missing @ Error::NoRun(_)) => {
            Ok(([(header::CONTENT_TYPE, "application/json")], failure(&RunError::new("RunNotFound", missing)))
                .into_response())
        }
        Err(error) => Err(error),
    }
}
