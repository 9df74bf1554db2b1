//! Extractors that refuse with an [`ApiError`] naming the field.

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ApiError;

pub const MAX_JSON_BYTES: usize = 16 << 20;
/// Half of `serde_json`'s own limit, so whatever is accepted can be wrapped, stored and read again.
pub const MAX_JSON_DEPTH: usize = 64;
/// `serde_json` parses the text under such a key as more JSON, which would get past the limit on nesting.
const RESERVED: &str = "$serde_json::private::";
/// Serde quotes the offending value, which may be megabytes long.
const MAX_CAUSE_CHARS: usize = 400;

/// A JSON body or reply. As a body it needs no content type, and an empty one reads as `{}`.
#[derive(Debug, Clone)]
pub struct Json<T>(pub T);

#[derive(Debug, Clone)]
pub struct Path<T>(pub T);

#[derive(Debug, Clone)]
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> Json<T> {
    /// For a route that takes less than [`MAX_JSON_BYTES`].
    pub async fn read(body: Body, limit: usize) -> Result<Self, ApiError> {
        let too_large = || match limit {
            MAX_JSON_BYTES => {
                format!("The JSON body is larger than {} MiB. Send large content as an upload.", limit >> 20)
            }
            _ => format!("The JSON body is larger than the {limit} bytes that this route takes."),
        };
        Self::from_bytes(&read_within(body, limit, too_large).await?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ApiError> {
        let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        let bytes = if bytes.trim_ascii().is_empty() { b"{}" } else { bytes };
        check_nesting(bytes)?;
        // Tracking the path costs time, so only a body that failed is read again with it.
        serde_json::from_slice(bytes).map(Self).map_err(|error| explain::<T>(bytes, &error))
    }
}

fn explain<T: DeserializeOwned>(bytes: &[u8], error: &serde_json::Error) -> ApiError {
    let cause = shorten(&error.to_string());
    if !error.is_data() {
        return ApiError::unprocessable(format!("The body is not valid JSON: {cause}."));
    }
    match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes)) {
        Err(error) if error.path().iter().next().is_some() => {
            ApiError::unprocessable(format!("Field `{}` is wrong: {cause}.", shorten(&error.path().to_string())))
        }
        _ => ApiError::unprocessable(format!("The body is wrong: {cause}.")),
    }
}

fn shorten(text: &str) -> String {
    let length = text.chars().count();
    if length <= MAX_CAUSE_CHARS {
        return text.to_owned();
    }
    let half = MAX_CAUSE_CHARS / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(length - half)).collect()
}

fn check_nesting(json: &[u8]) -> Result<(), ApiError> {
    let (mut depth, mut string_start, mut escaped) = (0usize, None, false);
    let mut last_string: &[u8] = &[];
    for (at, byte) in json.iter().enumerate() {
        match (byte, string_start) {
            _ if escaped => escaped = false,
            (b'\\', Some(_)) => escaped = true,
            (b'"', Some(start)) => (last_string, string_start) = (&json[start..=at], None),
            (_, Some(_)) => {}
            (b'"', None) => string_start = Some(at),
            (b':', None) if is_reserved(std::mem::take(&mut last_string)) => {
                return Err(ApiError::unprocessable(format!(
                    "A key in the JSON body may not start with `{RESERVED}`."
                )));
            }
            (b'[' | b'{', None) if depth == MAX_JSON_DEPTH => {
                let detail = format!("The JSON body nests more than {MAX_JSON_DEPTH} levels deep.");
                return Err(ApiError::unprocessable(detail));
            }
            (b'[' | b'{', None) => depth += 1,
            (b']' | b'}', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn is_reserved(quoted_key: &[u8]) -> bool {
    matches!(quoted_key, [_, b'$' | b'\\', ..])
        && serde_json::from_slice::<String>(quoted_key).is_ok_and(|key| key.starts_with(RESERVED))
}

/// A whole body. One of more than `limit` bytes is refused with 413 and the words of `too_large`.
pub async fn read_within(body: Body, limit: usize, too_large: impl FnOnce() -> String) -> Result<Vec<u8>, ApiError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(ApiError::too_large(too_large()));
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| ApiError::bad_request(format!("The body was cut short: {error}.")))?;
        if bytes.len() + chunk.len() > limit {
            return Err(ApiError::too_large(too_large()));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        Self::read(request.into_body(), MAX_JSON_BYTES).await
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(refusal) if refusal.status().is_server_error() => Err(ApiError::internal(refusal.body_text())),
            Err(refusal) => Err(ApiError::unprocessable(shorten(&refusal.body_text()))),
        }
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|refusal| {
            let cause = std::error::Error::source(&refusal).map_or_else(|| refusal.body_text(), ToString::to_string);
            ApiError::unprocessable(format!("The query string is wrong: {}.", shorten(&cause)))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn text_cannot_smuggle_nesting_in_under_a_reserved_key() {
        let deep = "[".repeat(100) + &"]".repeat(100);
        for key in [
            "$serde_json::private::RawValue",
            r"\u0024serde_json::private::RawValue",
            r"$serde\u005Fjson::private::RawValue",
        ] {
            let refusal =
                Json::<Value>::from_bytes(format!(r#"{{"a": {{"{key}" : "{deep}"}}}}"#).as_bytes()).unwrap_err();
            assert!(refusal.status == 422 && refusal.detail.contains(RESERVED), "{key}");
        }
        let harmless =
            json!({"$ref": "$serde_json::private::RawValue", "a": r#"{"$serde_json::private::RawValue": 1}"#});
        assert_eq!(Json::<Value>::from_bytes(harmless.to_string().as_bytes()).unwrap().0, harmless);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_real_nesting_counts_towards_the_limit(text in r#"[\[\]{}"\\a]{0,80}"#, depth in 60..70usize) {
            let value = (0..depth).fold(json!(text), |inner, level| if level % 2 == 0 { json!([inner]) } else { json!({&text: inner}) });
            let read = Json::<Value>::from_bytes(value.to_string().as_bytes()).ok().map(|json| json.0);
            prop_assert_eq!(read, (depth <= MAX_JSON_DEPTH).then_some(value));
        }
    }
}
