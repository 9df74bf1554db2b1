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
