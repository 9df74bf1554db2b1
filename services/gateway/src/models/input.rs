//! The fields of a model as people type and paste them.

use brocket_protocol::model::ApiKey;
use brocket_service::ApiError;
use url::Url;

const LONGEST_TEXT: usize = 200;
const LONGEST_URL: usize = 2000;
const LONGEST_KEY: usize = 8000;

pub(super) fn text(field: &str, text: &str) -> Result<String, ApiError> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > LONGEST_TEXT || text.contains(char::is_control) {
        return Err(ApiError::unprocessable(format!("`{field}` must be one line of 1 to {LONGEST_TEXT} characters.")));
    }
    Ok(text.to_owned())
}

pub(super) fn base_url(text: &str) -> Result<String, ApiError> {
    let text = text.trim();
    let Some(url) = web_url(text).filter(|_| text.len() <= LONGEST_URL && !text.contains(char::is_control)) else {
        return Err(ApiError::unprocessable(
            "`base_url` must be a whole http or https URL, such as https://api.openai.com/v1.",
        ));
    };
    if has_secret_parts(&url) {
        return Err(ApiError::unprocessable(
            "`base_url` is stored unencrypted, so it cannot hold a user, a password or a query. Put the key in \
             `api_key`, or set this model in config.yaml.",
        ));
    }
    Ok(text.to_owned())
}

/// An empty key is no key.
pub(super) fn key(key: Option<ApiKey>) -> Result<Option<ApiKey>, ApiError> {
    let Some(key) = key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty()) else { return Ok(None) };
    if key.len() > LONGEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(ApiError::unprocessable(format!(
            "`api_key` must be at most {LONGEST_KEY} ASCII characters, with no spaces. Paste it again."
        )));
    }
    Ok(Some(ApiKey(key.to_owned())))
}

pub(super) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The URL without the parts that may hold a credential.
pub(super) fn shown_url(text: &str) -> String {
    match web_url(text) {
        Some(url) if has_secret_parts(&url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        Some(_) => text.to_owned(),
        None => String::new(),
    }
}

fn has_secret_parts(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some() || url.query().is_some()
}
