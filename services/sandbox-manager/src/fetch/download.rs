//! From a URL to its bytes, within limits of redirects, time and size.

use std::io::Read;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use brocket_protocol::web::LONGEST_URL;
use brocket_service::root_cause;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use url::Url;

use crate::egress::Visit;

const MOST_REDIRECTS: usize = 10;
/// As it is sent, and again when it is unpacked.
const MOST_BYTES: usize = 20 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
const HEADERS: [(HeaderName, &str); 3] = [
    (header::USER_AGENT, concat!("Mozilla/5.0 (compatible; Brocket/", env!("CARGO_PKG_VERSION"), ")")),
    (header::ACCEPT, "text/html, application/xhtml+xml, text/markdown, application/pdf, */*;q=0.8"),
    (header::ACCEPT_ENCODING, "gzip"),
];

pub(super) struct Download {
    pub url: Url,
    pub via: Vec<Url>,
    pub content_type: String,
    pub bytes: Vec<u8>,
}

/// People and models often leave the scheme out.
pub(super) fn first_url(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let start = text.split(['/', '?', '#']).next().unwrap_or_default();
    let is_bare = start.split(':').next().is_some_and(|host| host.contains('.'));
    checked(if is_bare { Url::parse(&format!("https://{text}")) } else { Url::parse(text) }.ok())
}

fn checked(url: Option<Url>) -> Result<Url, String> {
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= LONGEST_URL);
    let mut url =
        url.ok_or_else(|| format!("Only an http or https URL of up to {LONGEST_URL} bytes can be fetched."))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("A URL with a login in it cannot be fetched.".into());
    }
    url.set_fragment(None);
    Ok(url)
}

pub(super) async fn follow(visit: &Visit<'_>, url: Url) -> Result<Download, String> {
    let late = |_| format!("The download did not end within {} seconds.", PATIENCE.as_secs());
    tokio::time::timeout(PATIENCE, hop(visit, url)).await.map_err(late)?
}

async fn hop(visit: &Visit<'_>, mut url: Url) -> Result<Download, String> {
    let mut via = Vec::new();
    while via.len() <= MOST_REDIRECTS {
        let headers = HEADERS.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect();
        let response = visit.get(&url, headers).await;
        let (head, body) =
            response.map_err(|cause| if via.is_empty() { cause } else { redirected(cause) })?.into_parts();
        let location = text(&head.headers, header::LOCATION);
        if head.status.is_redirection() && !location.is_empty() {
            let next = checked(url.join(&location).ok()).map_err(redirected)?;
            via.push(std::mem::replace(&mut url, next));
        } else if head.status.is_success() {
            let (packed, coding) = (whole(body).await?, text(&head.headers, header::CONTENT_ENCODING));
            let unpacked = tokio::task::spawn_blocking(move || unpack(packed, &coding.to_lowercase())).await;
            let bytes = unpacked.map_err(|error| error.to_string())??;
            return Ok(Download { url, via, content_type: text(&head.headers, header::CONTENT_TYPE), bytes });
        } else {
            return Err(declined(head.status));
        }
    }
    Err(format!("It redirects more than {MOST_REDIRECTS} times. The site may need cookies."))
}

fn text(headers: &HeaderMap, name: HeaderName) -> String {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).trim().to_owned()).unwrap_or_default()
}

fn redirected(cause: String) -> String {
    format!("It redirects, and the redirect cannot be followed. {cause}")
}

fn declined(status: StatusCode) -> String {
    let advice = match status.as_u16() {
        401..=403 => " It needs a login, or turns programs away. Use another source.",
        429 => " Wait before you ask it again.",
        _ => "",
    };
    format!("The site answered {status}.{advice}")
}

fn too_large() -> String {
    format!("It has more than {} MiB. Download it with curl, and read it in the sandbox.", MOST_BYTES >> 20)
}

async fn whole(mut body: Incoming) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while body.size_hint().lower().saturating_add(bytes.len() as u64) <= MOST_BYTES as u64 {
        let Some(frame) = body.frame().await else { return Ok(bytes) };
        let frame = frame.map_err(|error| format!("The download was cut short: {}.", root_cause(&error)))?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    Err(too_large())
}

fn unpack(packed: Vec<u8>, coding: &str) -> Result<Vec<u8>, String> {
    let reader: Box<dyn Read> = match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(&packed[..])),
        // Servers disagree on whether it has zlib's header.
        "deflate" if packed.first().is_some_and(|byte| byte & 0x0f == 8) => Box::new(ZlibDecoder::new(&packed[..])),
        "deflate" => Box::new(DeflateDecoder::new(&packed[..])),
        "br" | "zstd" | "compress" => return Err(format!("The site compressed it with {coding}, unasked. Try curl.")),
        // Some put the charset here, which browsers ignore.
        _ => return Ok(packed),
    };
    let mut bytes = Vec::new();
    reader.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|_| "Its compressed content is damaged.")?;
    if bytes.len() > MOST_BYTES { Err(too_large()) } else { Ok(bytes) }
}
