//! Checking a credential from a process that does not hold the accounts.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use axum::http::{Method, StatusCode};
use brocket_protocol::gateway::{Me, Token};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{ApiError, Authenticator, Client, User};

/// How long a sign-out may take to reach this process.
const FRESH: Duration = Duration::from_secs(3);
/// How long a known credential keeps working while the gateway or its database is down.
const STALE: Duration = Duration::from_secs(120);
/// How long a known credential waits for a gateway that neither answers nor refuses.
const PATIENCE: Duration = Duration::from_secs(1);

/// Asks the gateway, and remembers the answer briefly.
pub struct RemoteAuthenticator {
    gateway: Client,
    known: Mutex<HashMap<blake3::Hash, (User, Instant)>>,
}

impl RemoteAuthenticator {
    pub fn new(gateway: Client) -> Self {
        Self { gateway, known: Mutex::default() }
    }

    async fn ask(&self, credential: &str) -> Result<User, ApiError> {
        let token = Token { token: credential.to_owned() };
        let me: Me = self.gateway.call(Method::POST, "/internal/authenticate", Some(&token)).await?;
        Ok(User { id: me.id, admin: me.admin })
    }
}

#[async_trait]
impl Authenticator for RemoteAuthenticator {
    async fn user(&self, credential: &str) -> Result<User, ApiError> {
        let key = blake3::hash(credential.as_bytes());
        let known = self.known.lock().get(&key).filter(|(_, seen)| seen.elapsed() < STALE).cloned();
        let answer = match known {
            Some((user, seen)) if seen.elapsed() < FRESH => return Ok(user),
            Some((user, _)) => match tokio::time::timeout(PATIENCE, self.ask(credential)).await {
                Ok(Err(refusal)) if refusal.status == StatusCode::UNAUTHORIZED => Err(refusal),
                Ok(Ok(user)) => Ok(user),
                _ => return Ok(user),
            },
            None => self.ask(credential).await,
        };
        let mut known = self.known.lock();
        known.retain(|other, (_, seen)| *other != key && seen.elapsed() < STALE);
        if let Ok(user) = &answer {
            known.insert(key, (user.clone(), Instant::now()));
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use axum::Router;
    use axum::routing::post;
    use brocket_protocol::id::UserId;

    use super::*;
    use crate::{Json, Secret, Service};

    #[tokio::test]
    async fn a_known_credential_outlasts_a_short_outage_but_not_a_sign_out() {
        let status = Arc::new(Mutex::new(200));
        let shared = status.clone();
        let answer = async move || match StatusCode::from_u16(*shared.lock()).unwrap() {
            StatusCode::OK => Ok(Json(Me { id: UserId::random(), admin: false })),
            other => Err(ApiError::new(other, "no")),
        };
        let gateway = Router::new().route("/internal/authenticate", post(answer));
        let auth = RemoteAuthenticator::new(Client::local(Service::Gateway, &Secret::new(b"one"), gateway));
        let after = async |age: Duration, gateway, credential| {
            *status.lock() = gateway;
            auth.known.lock().values_mut().for_each(|(_, seen)| *seen -= age);
            auth.user(credential).await.map_or_else(|refusal| refusal.status.as_u16(), |_| 200)
        };
        let now = Duration::ZERO;
        assert_eq!(
            [after(now, 200, "a").await, after(FRESH, 503, "a").await, after(now, 503, "b").await],
            [200, 200, 503]
        );
        assert_eq!([after(now, 401, "a").await, after(now, 503, "a").await], [401, 503]);
        assert_eq!([after(now, 200, "a").await, after(STALE, 503, "a").await], [200, 503]);
    }
}
