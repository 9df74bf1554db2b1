//! Access tokens from an OAuth token endpoint, each kept until shortly before it expires.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use brocket_protocol::mcp::{McpGrant, McpOAuth};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::Said;
use crate::config::Redactor;

const MARGIN: Duration = Duration::from_secs(60);
const USUAL_SECONDS: f64 = 3600.0;
const REQUEST_LIMIT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 256 << 10;

pub(super) struct Tokens {
    client: Client,
    settings: McpOAuth,
    redactor: Arc<Redactor>,
    /// Locked during a request, so that calls which find the token stale share its successor.
    held: Mutex<Held>,
}

struct Held {
    token: Option<(String, Instant)>,
    /// An endpoint may replace it at each use.
    refresh_token: Option<String>,
}

impl Tokens {
    pub(super) fn new(client: Client, settings: McpOAuth, redactor: Arc<Redactor>) -> Self {
        let refresh_token = settings.refresh_token.clone().filter(|_| settings.grant_type == McpGrant::RefreshToken);
        Self { client, settings, redactor, held: Mutex::new(Held { token: None, refresh_token }) }
    }

    /// A token other than the one that the server has `refused`.
    pub(super) async fn get(&self, refused: Option<&str>) -> Result<String, Said> {
        let mut held = self.held.lock().await;
        if let Some((token, stale_at)) = &held.token
            && Some(token.as_str()) != refused
            && Instant::now() < *stale_at
        {
            return Ok(token.clone());
        }
        let failure = |cause: String| Said(format!("The OAuth token request failed: {cause}"));
        let reply = self.ask(held.refresh_token.as_deref()).await.map_err(|cause| failure(cause.0))?;
        let field = self.settings.token_field.as_deref().unwrap_or("access_token");
        let token = reply[field].as_str().ok_or_else(|| failure(format!("the reply has no `{field}`")))?;
        self.redactor.add(token);
        if let (Some(old), Some(new)) = (&mut held.refresh_token, reply["refresh_token"].as_str()) {
            self.redactor.add(new);
            *old = new.into();
        }
        let seconds = &reply[self.settings.expires_in_field.as_deref().unwrap_or("expires_in")];
        held.token = Some((token.into(), Instant::now() + useful_life(seconds)));
        Ok(token.into())
    }

    /// The client's secret goes in the form, or in a Basic header to an endpoint that refuses that.
    async fn ask(&self, refresh_token: Option<&str>) -> Result<Value, Said> {
        let (mut status, mut reply) = self.post(refresh_token, false).await?;
        if (status == StatusCode::UNAUTHORIZED || reply["error"] == "invalid_client")
            && self.settings.client_secret.is_some()
            && let Ok(second) = self.post(refresh_token, true).await
            && second.0.is_success()
        {
            (status, reply) = second;
        }
        if status.is_success() {
            return Ok(reply);
        }
        let said: Vec<_> = ["error", "error_description"].iter().filter_map(|field| reply[field].as_str()).collect();
        Err(Said(format!("HTTP {status} {:.300}", self.redactor.clean(&said.join(": "))).trim_end().into()))
    }

    async fn post(&self, refresh_token: Option<&str>, basic: bool) -> Result<(StatusCode, Value), Said> {
        let McpOAuth { client_id, client_secret, scope, audience, extra_token_params, .. } = &self.settings;
        let mut request = self.client.post(&self.settings.token_url).timeout(REQUEST_LIMIT);
        let mut fields = vec![
            ("grant_type", Some(if refresh_token.is_some() { "refresh_token" } else { "client_credentials" })),
            ("refresh_token", refresh_token),
            ("scope", scope.as_deref()),
            ("audience", audience.as_deref()),
        ];
        if basic {
            let [id, secret] = [client_id, client_secret]
                .map(|text| byte_serialize(text.as_deref().unwrap_or_default().as_bytes()).collect::<String>());
            self.redactor.add(&BASE64_STANDARD.encode(format!("{id}:{secret}")));
            request = request.basic_auth(id, Some(secret));
        } else {
            fields.extend([("client_id", client_id.as_deref()), ("client_secret", client_secret.as_deref())]);
        }
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let form = Serializer::new(String::new()).extend_pairs(given).extend_pairs(extra_token_params).finish();
        let request =
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").header(ACCEPT, "application/json");
        let (mut response, mut body) = (request.body(form).send().await?, Vec::new());
        while let Some(piece) = response.chunk().await? {
            if body.len() + piece.len() > MAX_REPLY_BYTES {
                let (status, most) = (response.status(), MAX_REPLY_BYTES >> 10);
                return Err(Said(format!("HTTP {status} with a reply of more than {most} KiB")));
            }
            body.extend(piece);
        }
        Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
    }
}

/// Some endpoints give the seconds as text.
fn useful_life(seconds: &Value) -> Duration {
    let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok()).unwrap_or(USUAL_SECONDS);
    let life = Duration::try_from_secs_f64(seconds.min(1e8)).unwrap_or_default();
    life - MARGIN.min(life / 2)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_replaced_before_it_expires_however_its_life_is_given() {
        let lives = [json!(600), json!("10"), json!(null), json!(-1), json!(1e300)];
        assert_eq!(lives.map(|life| useful_life(&life).as_secs()), [540, 5, 3540, 0, 99_999_940]);
    }
}
