//! What a user does to their own account.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use brocket_protocol::account::{
    Account, ChangePassword, CreatePersonalKey, DeleteAccount, NewPersonalKey, PersonalKeyList,
};
use brocket_protocol::gateway::Deleted;
use brocket_service::user::{header_token, session_cookie};
use brocket_service::{ApiError, Json, Path, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::auth::SIGN_IN_BYTES;
use crate::accounts::{Denied, erase, export};
use crate::media::{self, Purpose};
use crate::state::{App, store_failure};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(account_get, account_delete))
        .routes(routes!(account_set_password))
        .routes(routes!(account_end_sessions))
        .routes(routes!(account_list_keys, account_add_key))
        .routes(routes!(account_revoke_key))
        .routes(routes!(account_export))
}

/// Your account
#[utoipa::path(get, path = "/api/account", tag = "Account", responses((status = 200, body = Account)))]
async fn account_get(State(app): State<App>, user: User) -> Result<Json<Account>, ApiError> {
    Ok(Json(app.accounts.find(user.id).await?.account))
}

/// Delete your account and everything of yours
///
/// The first admin's account stays, empty.
#[utoipa::path(delete, path = "/api/account", tag = "Account", request_body = DeleteAccount,
    responses((status = 200, body = Deleted)))]
async fn account_delete(State(app): State<App>, user: User, body: Body) -> Result<Json<Deleted>, Denied> {
    let Json(asked) = Json::read(body, SIGN_IN_BYTES).await?;
    erase::own(&app, user.id, asked).await.map(|()| Json(Deleted::of("everything of yours")))
}

/// Change your password, which ends your other sessions
#[utoipa::path(put, path = "/api/account/password", tag = "Account", request_body = ChangePassword,
    responses((status = 204, description = "Changed")))]
async fn account_set_password(
    State(app): State<App>,
    user: User,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Denied> {
    let Json(change) = Json::read(body, SIGN_IN_BYTES).await?;
    let session = header_token(&headers).or_else(|| session_cookie(&headers));
    app.accounts.change_password(user.id, change, session).await.map(|()| StatusCode::NO_CONTENT)
}

/// Sign out everywhere
#[utoipa::path(delete, path = "/api/account/sessions", tag = "Account",
    responses((status = 204, description = "Every session has ended. API keys still work")))]
async fn account_end_sessions(State(app): State<App>, user: User) -> Result<StatusCode, ApiError> {
    app.accounts.sign_out_everywhere(user.id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List your API keys
#[utoipa::path(get, path = "/api/account/keys", tag = "Account", responses((status = 200, body = PersonalKeyList)))]
async fn account_list_keys(State(app): State<App>, user: User) -> Result<Json<PersonalKeyList>, ApiError> {
    Ok(Json(PersonalKeyList { keys: app.accounts.store.personal_keys(user.id).await.map_err(store_failure)? }))
}

/// Make an API key, which can do all that you can
#[utoipa::path(post, path = "/api/account/keys", tag = "Account", responses((status = 200, body = NewPersonalKey)))]
async fn account_add_key(
    State(app): State<App>,
    user: User,
    Json(new): Json<CreatePersonalKey>,
) -> Result<Json<NewPersonalKey>, ApiError> {
    app.accounts.add_key(user.id, new).await.map(Json)
}

/// Revoke an API key
#[utoipa::path(delete, path = "/api/account/keys/{key_id}", tag = "Account", params(("key_id" = String, Path)),
    responses((status = 200, body = Deleted)))]
async fn account_revoke_key(
    State(app): State<App>,
    user: User,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    app.accounts.revoke_key(user.id, &id).await.map(|()| Json(Deleted::of("the key")))
}

/// Download everything of yours
#[utoipa::path(get, path = "/api/account/export", tag = "Account",
    responses((status = 200, description = "A zip, whose README describes it", content_type = "application/zip")))]
async fn account_export(State(app): State<App>, user: User) -> Result<Response, ApiError> {
    let zip = export::begin(app, user.id).await?;
    Ok((media::headers("brocket-export.zip", Purpose::Download), zip).into_response())
}
