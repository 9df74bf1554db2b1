//! What the three services share about HTTP: errors and extractors, the guards for people and for
//! other services, the client that joins two services, and the layers and loop that serve one.
//!
//! This crate knows no service's routes, tables or settings.

pub mod address;
mod client;
pub mod edge;
mod error;
mod extract;
mod limiter;
mod linger;
mod meter;
mod peer;
mod remote_auth;
pub mod request_id;
mod secret;
pub mod serve;
pub mod spread;
pub mod trace;
pub mod user;
mod websocket;

pub use client::{CallError, Client, Socketless, root_cause};
pub use error::ApiError;
pub use extract::{Json, MAX_JSON_BYTES, MAX_JSON_DEPTH, Path, Query, read_within};
pub use limiter::{LimitSource, Limiter};
pub use peer::{Service, require_service};
pub use remote_auth::RemoteAuthenticator;
pub use secret::{Secret, SecretError, random_token};
pub use user::{Admin, Authenticator, User, require_paced_user, require_user};
pub use websocket::PeerSocket;
