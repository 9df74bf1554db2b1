//! Signing in and out.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use brocket_protocol::account::{AcceptInvitation, Invitation, Login, SignedIn};
use brocket_protocol::gateway::{Me, SignInLink, Token};
use brocket_service::user::{SESSION_COOKIE, header_token, require_same_origin, session_cookie};
use brocket_service::{Admin, ApiError, Authenticator, Json, Query, User};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::{Denied, SESSION_LIFETIME};
use crate::state::{App, store_failure};

/// Anyone can send a sign-in, and it is held in memory until it is whole.
pub(super) const SIGN_IN_BYTES: usize = 8 << 10;

/// These take their credential in the query or the body.
pub(super) fn open_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(auth_follow_link))
        .routes(routes!(auth_sign_in))
        .routes(routes!(auth_log_in))
        .routes(routes!(auth_read_invitation))
        .routes(routes!(auth_sign_up))
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(auth_me)).routes(routes!(auth_sign_out)).routes(routes!(auth_make_link))
}

#[derive(Deserialize, IntoParams)]
struct LinkQuery {
    #[serde(default)]
    token: String,
}

/// Follow a one-time sign-in link
#[utoipa::path(get, path = "/api/auth/link", tag = "Access", params(LinkQuery), security(()),
    responses((status = 303, description = "To the app, with the session's cookie if the link was good")))]
async fn auth_follow_link(
    State(app): State<App>,
    method: Method,
    headers: HeaderMap,
    Query(query): Query<LinkQuery>,
) -> Result<Response, ApiError> {
    // Link checkers and prefetching browsers would use the link up before the person gets to it.
    if method == Method::HEAD || headers.contains_key("sec-purpose") {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(match app.accounts.redeem(query.token.trim()).await? {
        Some(session) => (cookie(&headers, Some(&session)), Redirect::to("/")).into_response(),
        None => Redirect::to("/?signin=expired").into_response(),
    })
}

/// Trade the admin token, or the token of a link, for a session cookie
#[utoipa::path(post, path = "/api/auth/session", tag = "Access", security(()), request_body = Token,
    responses((status = 200, body = Me)))]
async fn auth_sign_in(State(app): State<App>, headers: HeaderMap, body: Body) -> Result<Response, ApiError> {
    require_same_origin(&headers)?;
    let Json(body) = Json::<Token>::read(body, SIGN_IN_BYTES).await?;
    let session = app.accounts.sign_in(body.token.trim()).await?;
    let user = app.accounts.user(&session).await?;
    Ok((cookie(&headers, Some(&session)), Json(Me::from(user))).into_response())
}

/// Sign in with a password
///
/// The token is also set as the session cookie. After 10 wrong passwords for an address in 10 minutes, it answers 429.
#[utoipa::path(post, path = "/api/auth/login", tag = "Access", security(()), request_body = Login,
    responses((status = 200, body = SignedIn)))]
async fn auth_log_in(State(app): State<App>, headers: HeaderMap, body: Body) -> Result<Response, Denied> {
    let Json(login) = Json::read(body, SIGN_IN_BYTES).await?;
    Ok(welcome(&headers, app.accounts.log_in(login).await?))
}

/// Read an invitation without using it
#[utoipa::path(post, path = "/api/auth/invitation", tag = "Access", security(()), request_body = Token,
    responses((status = 200, body = Invitation)))]
async fn auth_read_invitation(State(app): State<App>, body: Body) -> Result<Json<Invitation>, ApiError> {
    let Json(Token { token }) = Json::read(body, SIGN_IN_BYTES).await?;
    app.accounts.invitation(&token).await.map(Json)
}

/// Accept an invitation: make an account, and sign in
#[utoipa::path(post, path = "/api/auth/signup", tag = "Access", security(()), request_body = AcceptInvitation,
    responses((status = 200, body = SignedIn)))]
async fn auth_sign_up(State(app): State<App>, headers: HeaderMap, body: Body) -> Result<Response, ApiError> {
    let Json(answer) = Json::read(body, SIGN_IN_BYTES).await?;
    Ok(welcome(&headers, app.accounts.accept(answer).await?))
}

/// Another site's page gets no cookie, or it could sign a visitor in to an account of its choosing.
fn welcome(request: &HeaderMap, signed_in: SignedIn) -> Response {
    let cookie = require_same_origin(request).ok().map(|()| cookie(request, Some(&signed_in.token)));
    (cookie, Json(signed_in)).into_response()
}

/// Who the credential stands for
#[utoipa::path(get, path = "/api/auth/me", tag = "Access", responses((status = 200, body = Me)))]
async fn auth_me(user: User) -> Json<Me> {
    Json(user.into())
}

/// End the session of this token or cookie
#[utoipa::path(post, path = "/api/auth/logout", tag = "Access", responses((status = 204, description = "Signed out")))]
async fn auth_sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response, ApiError> {
    for session in [header_token(&headers), session_cookie(&headers)].into_iter().flatten() {
        app.accounts.sign_out(session).await?;
    }
    Ok((StatusCode::NO_CONTENT, cookie(&headers, None)).into_response())
}

/// Make a one-time sign-in link for the admin who asks
#[utoipa::path(post, path = "/api/auth/links", tag = "Access", responses((status = 200, body = SignInLink)))]
async fn auth_make_link(State(app): State<App>, Admin(admin): Admin) -> Result<Json<SignInLink>, ApiError> {
    Ok(Json(SignInLink { path: app.accounts.link(admin.id).await.map_err(store_failure)? }))
}

/// With no session, it removes the cookie. A browser drops a `Secure` cookie that arrives over
/// plain HTTP, so that is set only where the request shows https.
fn cookie(request: &HeaderMap, session: Option<&str>) -> [(header::HeaderName, String); 1] {
    let starts = |name, prefix: &[u8]| request.get(name).is_some_and(|value| value.as_bytes().starts_with(prefix));
    let secure = if starts("x-forwarded-proto", b"https") || starts("origin", b"https://") { "; Secure" } else { "" };
    let (value, seconds) = session.map_or(("", 0), |session| (session, SESSION_LIFETIME.as_secs()));
    [(
        header::SET_COOKIE,
        format!("{SESSION_COOKIE}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
    )]
}
