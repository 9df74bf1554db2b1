//! Hashing and checking passwords with Argon2id, and the limits on how many can be tried.

use std::ops::RangeInclusive;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use brocket_service::ApiError;
use brocket_store::gateway::GatewayStore;
use tokio::sync::{Semaphore, SemaphorePermit};
use unicode_normalization::UnicodeNormalization;

use crate::state::store_failure;

const CHARACTERS: RangeInclusive<usize> = 8..=256;
const MOST_ATTEMPTS: u32 = 10;
const WINDOW: Duration = Duration::from_mins(10);
const LONGEST_QUEUEING: Duration = Duration::from_secs(10);

/// Each hash takes 19 MiB and a core, and anyone can ask for one.
static HASHING: Semaphore = Semaphore::const_new(2);

/// A refusal that may say when to come back.
pub(crate) struct Denied {
    refusal: ApiError,
    wait_seconds: Option<u64>,
}

impl From<ApiError> for Denied {
    fn from(refusal: ApiError) -> Self {
        Self { refusal, wait_seconds: None }
    }
}

impl IntoResponse for Denied {
    fn into_response(self) -> Response {
        (self.wait_seconds.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]), self.refusal).into_response()
    }
}

/// The hash of a new password.
pub(super) async fn hashed(password: &str) -> Result<String, ApiError> {
    if !CHARACTERS.contains(&password.chars().count()) {
        let (least, most) = CHARACTERS.into_inner();
        return Err(ApiError::unprocessable(format!("A password must have {least} to {most} characters.")));
    }
    let password = normal(password);
    let hash = move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string());
    compute(turn().await?, hash).await?.map_err(ApiError::internal)
}

/// Whether it is the password. An address that has none is counted and takes as long as any other, so that the
/// answer does not tell who has an account.
pub(super) async fn check(
    store: &GatewayStore,
    email: &str,
    password: String,
    stored: Option<String>,
) -> Result<bool, Denied> {
    // Counted before it is tried, so that guesses sent together do not all get in; and in its turn, so that right
    // passwords sent together do not look like guesses.
    let turn = turn().await?;
    let login = super::hash(email);
    if let Some(wait) = store.count_attempt(login, MOST_ATTEMPTS, WINDOW).await.map_err(store_failure)? {
        let seconds = wait.as_secs() + 1;
        let detail = format!(
            "Too many wrong passwords for this address. Try again in {} min, or ask an admin for a new password.",
            seconds.div_ceil(60).min(WINDOW.as_secs() / 60)
        );
        return Err(Denied {
            refusal: ApiError::new(StatusCode::TOO_MANY_REQUESTS, detail),
            wait_seconds: Some(seconds),
        });
    }
    let verify = move || {
        let (argon2, password) = (Argon2::default(), normal(&password));
        match stored {
            Some(stored) => argon2.verify_password(password.as_bytes(), stored.as_str()).is_ok(),
            None => {
                std::hint::black_box(argon2.hash_password(password.as_bytes()).is_ok());
                false
            }
        }
    };
    let is_right = compute(turn, verify).await?;
    if is_right {
        store.clear_attempts(login).await.map_err(store_failure)?;
    }
    Ok(is_right)
}

/// Keyboards differ in how they compose the same letter.
fn normal(password: &str) -> String {
    password.nfkc().collect()
}

async fn turn() -> Result<SemaphorePermit<'static>, ApiError> {
    let turn = tokio::time::timeout(LONGEST_QUEUEING, HASHING.acquire()).await.ok().and_then(Result::ok);
    turn.ok_or_else(|| ApiError::unavailable("Too many passwords are being checked. Try again in a moment."))
}

/// The turn is kept until the work ends, even if the request is dropped.
async fn compute<T: Send + 'static>(
    turn: SemaphorePermit<'static>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ApiError> {
    let work = move || {
        let _turn = turn;
        work()
    };
    tokio::task::spawn_blocking(work).await.map_err(ApiError::internal)
}
