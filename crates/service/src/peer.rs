//! How one service proves itself to another: a short-lived JWT that names the receiver.

use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, get_current_timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{ApiError, Secret};

const KEY_PURPOSE: &str = "service tokens";
const LIFETIME_SECONDS: u64 = 120;
const RENEW_AFTER_SECONDS: u64 = 30;
const TOKENS_KEPT: usize = 16;
/// Tells a refused service token from a 401 that is about a person's credential.
pub(crate) const CHALLENGE: &str = "Bearer realm=\"service\"";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Gateway,
    AgentRuntime,
    SandboxManager,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::AgentRuntime => "agent-runtime",
            Self::SandboxManager => "sandbox-manager",
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Serialize, Deserialize)]
struct Claims {
    aud: String,
    exp: u64,
}

/// Makes the `Authorization` header for one receiver, and reuses it while it is fresh.
pub(crate) struct Signer {
    key: EncodingKey,
    audience: Service,
    latest: Mutex<Option<(u64, HeaderValue)>>,
}

impl Signer {
    pub(crate) fn new(secret: &Secret, audience: Service) -> Self {
        let key = EncodingKey::from_secret(&secret.derive(KEY_PURPOSE)).expect("the key has 32 bytes");
        Self { key, audience, latest: Mutex::new(None) }
    }

    pub(crate) fn header(&self) -> HeaderValue {
        // Wall time, because that is what the receiver checks, and it keeps running while a laptop sleeps.
        let now = get_current_timestamp();
        let mut latest = self.latest.lock();
        match &*latest {
            Some((signed_at, header)) if now.abs_diff(*signed_at) < RENEW_AFTER_SECONDS => header.clone(),
            _ => latest.insert((now, self.sign(now))).1.clone(),
        }
    }

    fn sign(&self, now: u64) -> HeaderValue {
        let claims = Claims { aud: self.audience.name().to_owned(), exp: now + LIFETIME_SECONDS };
        let token = jsonwebtoken::encode(&Header::default(), &claims, &self.key).expect("HS256 signs any claims");
        let mut header = HeaderValue::try_from(format!("Bearer {token}")).expect("a JWT is ASCII");
        header.set_sensitive(true);
        header
    }
}

struct Verifier {
    key: DecodingKey,
    validation: Validation,
    /// Hashes of the latest tokens that passed, each with its end. A caller sends the same one for half a minute.
    accepted: Mutex<Vec<(blake3::Hash, u64)>>,
}

impl Verifier {
    fn new(secret: &Secret, audience: Service) -> Self {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_audience(&[audience.name()]);
        validation.set_required_spec_claims(&["aud", "exp"]);
        let key = DecodingKey::from_secret(&secret.derive(KEY_PURPOSE)).expect("the key has 32 bytes");
        Self { key, validation, accepted: Mutex::default() }
    }

    fn accepts(&self, header: &HeaderValue) -> bool {
        let token = header.as_bytes().strip_prefix(b"Bearer ");
        let (hash, now) = (blake3::hash(header.as_bytes()), get_current_timestamp());
        if self.accepted.lock().iter().any(|(known, end)| *known == hash && now < *end) {
            return true;
        }
        let decoded = token.and_then(|token| jsonwebtoken::decode::<Claims>(token, &self.key, &self.validation).ok());
        decoded.is_some_and(|decoded| {
            let mut accepted = self.accepted.lock();
            accepted.truncate(TOKENS_KEPT - 1);
            accepted.insert(0, (hash, decoded.claims.exp));
            true
        })
    }
}

/// Lets only other services into the routes that `router` has so far.
pub fn require_service(router: Router, secret: &Secret, audience: Service) -> Router {
    router.route_layer(middleware::from_fn_with_state(Arc::new(Verifier::new(secret, audience)), guard))
}

async fn guard(State(verifier): State<Arc<Verifier>>, request: Request, next: Next) -> Response {
    if request.headers().get(header::AUTHORIZATION).is_some_and(|header| verifier.accepts(header)) {
        return next.run(request).await;
    }
    let refusal = ApiError::unauthorized("This route is for Brocket's own services, and needs a service token.");
    ([(header::WWW_AUTHENTICATE, CHALLENGE)], refusal).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_needs_the_right_secret_receiver_and_age() {
        let secret = Secret::new(b"one");
        let verifier = Verifier::new(&secret, Service::Gateway);
        let signer = Signer::new(&secret, Service::Gateway);
        assert!(verifier.accepts(&signer.header()));
        assert!(!verifier.accepts(&signer.sign(get_current_timestamp() - 600)));
        assert!(!verifier.accepts(&Signer::new(&secret, Service::SandboxManager).header()));
        assert!(!verifier.accepts(&Signer::new(&Secret::new(b"two"), Service::Gateway).header()));
    }
}
