//! How a thread's file is presented to a browser. The model wrote it, so nothing in it may run as the app.

use axum::http::{HeaderName, header};

use crate::owned_thread::encode;

/// No script, and an origin of its own.
const INERT: &str = "sandbox; default-src 'none'; img-src 'self'; media-src 'self'; style-src 'unsafe-inline'; \
                     frame-ancestors 'self'";
/// Its scripts run, in an origin of its own that can fetch nothing.
const PREVIEW: &str = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob:; \
                       style-src 'unsafe-inline'; img-src data: blob:; media-src data: blob:; font-src data:; \
                       form-action 'none'; base-uri 'none'; frame-ancestors 'self'";
/// Browsers do not start their PDF viewers in a sandbox, and run them apart from the page anyway.
const VIEWER: &str = "frame-ancestors 'self'";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    View,
    Preview,
    Download,
}

pub(crate) fn headers(name: &str, purpose: Purpose) -> [(HeaderName, String); 4] {
    let guess = mime_guess::from_path(name).first_or_octet_stream();
    let essence = guess.essence_str();
    let (media, shown, policy) = match (guess.type_().as_str(), essence) {
        (_, "text/html" | "image/svg+xml" | "application/xhtml+xml") if purpose == Purpose::Preview => {
            (essence, true, PREVIEW)
        }
        (_, "text/html" | "image/svg+xml" | "application/xhtml+xml") => (essence, false, INERT),
        (_, "application/pdf") => (essence, true, VIEWER),
        (_, "text/csv" | "text/markdown" | "application/json") => (essence, true, INERT),
        // Under their own types, scripts and styles would count as the app's own for its security policy.
        ("text", _) | (_, "application/javascript" | "application/xml" | "application/x-sh") => {
            ("text/plain", true, INERT)
        }
        ("image" | "audio" | "video", _) if guess.suffix().is_none() => (essence, true, INERT),
        _ if essence.contains("script") => ("application/octet-stream", false, INERT),
        _ => (essence, false, INERT),
    };
    let charset = if media.starts_with("text/") { "; charset=utf-8" } else { "" };
    let disposition = if shown && purpose != Purpose::Download { "inline" } else { "attachment" };
    [
        (header::CONTENT_TYPE, format!("{media}{charset}")),
        (header::CONTENT_DISPOSITION, format!("{disposition}; {}", file_name(name))),
        (header::CONTENT_SECURITY_POLICY, policy.to_owned()),
        (header::CACHE_CONTROL, "private, no-cache".to_owned()),
    ]
}

/// A direction override would show `fdp.exe` as `exe.pdf`.
pub(crate) fn visible(name: &str) -> String {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.replace(hidden, "_")
}

/// RFC 6266: a plain stand-in for old clients, then the name itself.
fn file_name(name: &str) -> String {
    let name = visible(name);
    let plain = name.replace(|c: char| !(c.is_ascii_alphanumeric() || " .-_()".contains(c)), "_");
    format!("filename=\"{plain}\"; filename*=UTF-8''{}", encode(&name))
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn served(name: &str, purpose: Purpose) -> [String; 3] {
        let [(_, media), (_, disposition), (_, policy), _] = headers(name, purpose);
        [media, disposition.split(';').next().unwrap().to_owned(), policy]
    }

    #[test]
    fn a_page_is_shown_only_as_a_preview_in_an_origin_of_its_own() {
        for name in ["a.html", "a.HTM", "a.shtml", "a.svg", "a.svgz", "a.xhtml"] {
            assert_eq!(served(name, Purpose::View)[1..], ["attachment", INERT], "{name}");
            assert_eq!(served(name, Purpose::Preview)[1..], ["inline", PREVIEW], "{name}");
        }
    }

    #[test]
    fn code_is_plain_text_and_pictures_keep_their_type() {
        for name in ["a.js", "a.mjs", "a.css", "a.xml", "a.txt"] {
            assert_eq!(served(name, Purpose::Preview), ["text/plain; charset=utf-8", "inline", INERT], "{name}");
        }
        assert_eq!(served("a.png", Purpose::View), ["image/png", "inline", INERT]);
        assert_eq!(served("a.png", Purpose::Download), ["image/png", "attachment", INERT]);
        assert_eq!(served("a", Purpose::View), ["application/octet-stream", "attachment", INERT]);
    }

    #[test]
    fn a_name_cannot_add_to_its_header() {
        assert_eq!(file_name("图\";\r\n.png"), "filename=\"_____.png\"; filename*=UTF-8''%E5%9B%BE%22%3B__.png");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_name_makes_valid_headers(name in prop::collection::vec(any::<char>(), 0..40)) {
            let headers = headers(&String::from_iter(name), Purpose::View);
            prop_assert!(headers.iter().all(|(_, value)| value.is_ascii() && HeaderValue::from_str(value).is_ok()));
            prop_assert_eq!(headers[1].1.matches([';', '"']).count(), 4);
        }
    }
}
