//! The fields of a model as people type and paste them.

use brocket_llm::{PRESETS, Preset};
use brocket_protocol::model::{ApiKey, ModelConfig};
use brocket_service::ApiError;
use url::Url;

use super::MOST_FALLBACKS;

const SMALLEST_WINDOW: u32 = 256;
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
        return Err(ApiError::unprocessable(format!(
            "`base_url` must be a whole http or https URL of at most {LONGEST_URL} bytes, such as https://api.openai.com/v1."
        )));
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

/// Refuses numbers that no request could be made with. The cause reads "`field` must …".
pub(super) fn check_numbers(config: &ModelConfig) -> Result<(), String> {
    let counts = [
        ("context_window", config.context_window, SMALLEST_WINDOW..=100_000_000),
        ("max_tokens", config.max_tokens, 1..=100_000_000),
        ("max_retries", config.max_retries, 0..=100),
        ("max_concurrent", config.max_concurrent, 1..=100_000),
    ];
    for (field, count, range) in counts {
        if count.is_some_and(|count| !range.contains(&count)) {
            return Err(format!("`{field}` must be from {} to {}", range.start(), range.end()));
        }
    }
    if config.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds <= 86_400.0)) {
        return Err("`timeout` must be more than 0 seconds, and at most a day".into());
    }
    if config.temperature.is_some_and(|temperature| !(0.0..=10.0).contains(&temperature)) {
        return Err("`temperature` must be from 0 to 10".into());
    }
    if config.fallbacks.len() > MOST_FALLBACKS {
        return Err(format!("`fallbacks` must have at most {MOST_FALLBACKS} names"));
    }
    let Some(pricing) = &config.pricing else { return Ok(()) };
    let cached = [pricing.input_cache_hit_per_million, pricing.input_cache_write_per_million].into_iter().flatten();
    if cached.chain([pricing.input_per_million, pricing.output_per_million]).any(|price| !(0.0..1e12).contains(&price))
    {
        return Err("`pricing` must have prices of 0 or more".into());
    }
    if pricing.currency.as_ref().is_some_and(|code| code.chars().count() > 10 || code.contains(char::is_control)) {
        return Err("`pricing.currency` must be a short code, such as USD".into());
    }
    Ok(())
}

/// People write a preset's id as its makers spell their name.
pub(super) fn preset(text: &str) -> Result<&'static Preset, String> {
    let plain = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    PRESETS.iter().find(|preset| [preset.id, preset.label].map(plain).contains(&plain(text))).ok_or_else(|| {
        let ids: Vec<&str> = PRESETS.iter().map(|preset| preset.id).collect();
        format!("`provider` must be one of {}, or be left out", ids.join(", "))
    })
}
