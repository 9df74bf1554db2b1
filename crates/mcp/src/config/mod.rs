//! A server's settings: reading them as people have them, checking them, and keeping their secrets.

mod jsonc;
mod read;
mod secrets;
mod variables;

use std::time::Duration;

use brocket_protocol::mcp::{McpGrant, McpOAuth, McpServer, McpTransport};
use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

pub use self::read::{Extensions, read_server};
pub(crate) use self::secrets::Redactor;
pub use self::secrets::{masked, unmask};
pub(crate) use self::variables::resolve;

pub const MOST_SERVERS: usize = 100;
const LONGEST_NAME: usize = 100;
const LARGEST_BYTES: usize = 64 << 10;
const LONGEST_SECONDS: f64 = 3600.0;

pub fn check_name(name: &str) -> Result<(), String> {
    let is_odd = name.trim() != name || name.contains(char::is_control) || name.chars().all(|c| c == '.');
    if is_odd || name.chars().count() > LONGEST_NAME {
        return Err(format!("Its name must have 1 to {LONGEST_NAME} characters on one line, and no space at its ends"));
    }
    Ok(())
}

/// No cause quotes a value, since it may be a secret.
pub(crate) fn check(server: &McpServer) -> Result<(), String> {
    let json = serde_json::to_string(server).map_err(|cause| cause.to_string())?;
    if json.len() > LARGEST_BYTES {
        return Err("Its settings must fit in 64 KiB".into());
    }
    let limits =
        [("session_init_timeout", server.session_init_timeout), ("tool_call_timeout", server.tool_call_timeout)];
    for (field, seconds) in limits {
        if seconds.is_some_and(|seconds| seconds <= 0.0 || seconds > LONGEST_SECONDS) {
            return Err(format!("`{field}` must be more than 0 and at most {LONGEST_SECONDS} seconds"));
        }
    }
    if server.transport == McpTransport::Stdio {
        if let Some(name) = server.env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return Err(format!("`env` has a name that no variable can have ({:.40}…)", before(name, '=')));
        }
        return server.command.as_ref().map(drop).ok_or_else(|| "It needs a `command`, or else a `url`".into());
    }
    check_url("url", server.url.as_deref().unwrap_or_default())?;
    for (name, value) in &server.headers {
        HeaderName::try_from(name).map_err(|_| format!("\"{:.40}\" cannot be a header's name", before(name, ':')))?;
        HeaderValue::try_from(value).map_err(|_| format!("The header {name:.40} must be one line of text"))?;
    }
    let Some(oauth) = oauth(server) else { return Ok(()) };
    match oauth.grant_type {
        McpGrant::ClientCredentials if oauth.client_id.is_none() || oauth.client_secret.is_none() => {
            Err("`oauth` needs a `client_id` and a `client_secret`".into())
        }
        McpGrant::RefreshToken if oauth.refresh_token.is_none() => Err("`oauth` needs a `refresh_token`".into()),
        _ => check_url("oauth.token_url", &oauth.token_url),
    }
}

fn before(text: &str, end: char) -> &str {
    text.split(end).next().unwrap_or_default()
}

/// One that reads the environment is checked when it is used.
fn check_url(field: &str, text: &str) -> Result<(), String> {
    if text.contains('$') { Ok(()) } else { web_url(field, text).map(drop) }
}

pub(crate) fn web_url(field: &str, text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("`{field}` must be a URL that starts with http:// or https://"))
}

pub(crate) fn oauth(server: &McpServer) -> Option<&McpOAuth> {
    server.oauth.as_ref().filter(|oauth| oauth.enabled != Some(false))
}

pub(crate) fn init_limit(server: &McpServer) -> Duration {
    Duration::from_secs_f64(server.session_init_timeout.unwrap_or(30.0))
}

pub(crate) fn call_limit(server: &McpServer) -> Duration {
    Duration::from_secs_f64(server.tool_call_timeout.unwrap_or(300.0))
}
