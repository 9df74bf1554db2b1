//! Who is asking: finding a request's credential, and the guard that insists on one.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use axum::Router;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use brocket_protocol::gateway::Me;
use brocket_protocol::id::UserId;

use crate::{ApiError, Limiter};

pub const SESSION_COOKIE: &str = "brocket_session";

/// The person behind a request that passed [`require_user`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub id: UserId,
    pub admin: bool,
}

impl From<User> for Me {
    fn from(user: User) -> Self {
        Self { id: user.id, admin: user.admin }
    }
}

/// A [`User`] who is an admin; anyone else gets 403.
#[derive(Debug, Clone)]
pub struct Admin(pub User);

/// Among a request's extensions, it is set once a handler has asked for an [`Admin`]. So an audit log needs no list of
/// the admins' routes.
#[derive(Debug, Clone, Default)]
pub struct AsAdmin(pub Arc<OnceLock<()>>);

#[async_trait]
pub trait Authenticator: Send + Sync {
    /// Refuses an unknown credential with 401.
    async fn user(&self, credential: &str) -> Result<User, ApiError>;
}

/// Lets only people with a credential into the routes that `router` has so far.
pub fn require_user(router: Router, auth: Arc<dyn Authenticator>) -> Router {
    router.route_layer(middleware::from_fn_with_state((auth, None), guard))
}

/// The same, and holds each to their rate of requests.
pub fn require_paced_user(router: Router, auth: Arc<dyn Authenticator>, limiter: Arc<Limiter>) -> Router {
    router.route_layer(middleware::from_fn_with_state((auth, Some(limiter)), guard))
}

/// Answers a path that no route has: 401 without a credential, like every route, and 404 with one.
pub async fn no_such_route(auth: &dyn Authenticator, request: Request) -> Response {
    let (parts, _body) = request.into_parts();
    match identify(auth, &parts).await {
        Ok(_) => ApiError::not_found(format!("There is no route {}. See /api/docs.", parts.uri.path())).into_response(),
        Err(refusal) => challenge(refusal),
    }
}

type Guard = (Arc<dyn Authenticator>, Option<Arc<Limiter>>);

async fn guard(State((auth, limiter)): State<Guard>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    match identify(&*auth, &parts).await {
        Ok(user) => {
            if let Some(limiter) = limiter
                && let Some(refusal) = limiter.refusal(&user, &parts).await
            {
                return refusal;
            }
            parts.extensions.insert(user);
            next.run(Request::from_parts(parts, body)).await
        }
        Err(refusal) => challenge(refusal),
    }
}

fn challenge(refusal: ApiError) -> Response {
    match refusal.status {
        StatusCode::UNAUTHORIZED => ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response(),
        _ => refusal.into_response(),
    }
}

async fn identify(auth: &dyn Authenticator, request: &Parts) -> Result<User, ApiError> {
    if let Some(token) = header_token(&request.headers) {
        return auth.user(token).await;
    }
    let Some(session) = session_cookie(&request.headers) else {
        return Err(ApiError::unauthorized(
            "This needs a credential. Sign in with a password or the link that `brocket link` prints, or send an \
             API key or BROCKET_ADMIN_TOKEN as `Authorization: Bearer` or `x-api-key`.",
        ));
    };
    if !request.method.is_safe() {
        require_same_origin(&request.headers)?;
    }
    auth.user(session).await
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
}

/// The token in `Authorization: Bearer` or `x-api-key`.
pub fn header_token(headers: &HeaderMap) -> Option<&str> {
    let bearer = text(headers, "authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    bearer.map(|(_, token)| token.trim_start()).or_else(|| text(headers, "x-api-key"))
}

pub fn session_cookie(headers: &HeaderMap) -> Option<&str> {
    // Bytes, because another program on the same host may have set a cookie that is not ASCII.
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    cookies
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().strip_prefix(SESSION_COOKIE)?.strip_prefix('='))
        .find(|value| !value.is_empty())
}

/// Refuses a request that a page of another origin made a browser send. `SameSite` alone is not
/// enough, since it counts another port of the same host as the same site.
pub fn require_same_origin(headers: &HeaderMap) -> Result<(), ApiError> {
    let same = match (text(headers, "sec-fetch-site"), headers.get(header::ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        // Browsers send Sec-Fetch-Site only over https and to localhost.
        (None, Some(origin)) => {
            origin.to_str().ok().and_then(|origin| origin.split_once("://")).is_some_and(|(_, host)| {
                ["host", "x-forwarded-host"]
                    .iter()
                    .filter_map(|name| text(headers, name))
                    .any(|own| own.eq_ignore_ascii_case(host))
            })
        }
        // Not a browser: they name the origin of every write.
        (None, None) => true,
    };
    same.then_some(()).ok_or_else(|| {
        ApiError::forbidden(
            "This request comes from another site, so it cannot use the sign-in cookie. Send a bearer token \
             instead. Behind a proxy, pass the Host header on unchanged.",
        )
    })
}

impl<S: Send + Sync> FromRequestParts<S> for User {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(|| ApiError::internal("a route that needs a user has no guard"))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let user = User::from_request_parts(parts, state).await?;
        if let Some(AsAdmin(asked)) = parts.extensions.get() {
            asked.get_or_init(|| ());
        }
        if user.admin { Ok(Self(user)) } else { Err(ApiError::forbidden("Only an admin may do this.")) }
    }
}
