//! What people type or paste to name a GGUF model.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;

const LONGEST: usize = 1000;
const FORMS: &str = "Give a repository as owner/repo or owner/repo:Q4_K_M, a link to a .gguf file on Hugging Face, or \
                     the whole path of a file on this machine.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Source {
    File(PathBuf),
    Hub(HubSource),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct HubSource {
    pub owner: String,
    pub repo: String,
    pub revision: String,
    pub wanted: Wanted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Wanted {
    Usual,
    Quant(String),
    Path(String),
}

impl Source {
    /// A link only names a model: it is fetched from the configured hub, never from the link's host.
    pub fn parse(text: &str, hub: &str) -> Result<Self, &'static str> {
        let text = text.trim().trim_matches(['"', '\'']);
        if text.len() > LONGEST || text.contains(char::is_control) {
            return Err(FORMS);
        }
        if let Some((home, rest)) = std::env::home_dir().zip(text.strip_prefix("~/")) {
            return Ok(Self::File(home.join(rest)));
        }
        if text.starts_with('/') {
            return Ok(Self::File(text.into()));
        }
        let bare =
            |url| ["https://", "http://", "hf://"].iter().fold(url, |url: &str, scheme| url.trim_start_matches(scheme));
        let hosts = ["huggingface.co", "www.huggingface.co", "hf.co", bare(hub).trim_end_matches('/')];
        let path = match hosts.iter().find_map(|host| bare(text).strip_prefix(host)?.strip_prefix('/')) {
            Some(link) => link.split(['?', '#']).next().unwrap_or_default(),
            None if text.starts_with("http:") || text.starts_with("https:") => return Err(FORMS),
            None => bare(text),
        };
        HubSource::parse(path).map(Self::Hub).ok_or(FORMS)
    }
}

impl HubSource {
    fn parse(path: &str) -> Option<Self> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (path, tag) = path.split_once(':').map_or((path, None), |(path, tag)| (path, Some(tag.trim())));
        let parts: Vec<&str> = path.trim_end_matches('/').split('/').collect();
        let [owner, repo, rest @ ..] = parts.as_slice() else { return None };
        let (revision, file) = match rest {
            ["blob" | "resolve", revision, file @ ..] => (decoded(revision), file.join("/")),
            ["tree", revision, ..] => (decoded(revision), String::new()),
            file => ("main".into(), file.join("/")),
        };
        let wanted = match (file.as_str(), tag) {
            ("", None | Some("latest")) => Wanted::Usual,
            (file, None) | ("", Some(file)) if is_gguf(file) => Wanted::Path(decoded(file)),
            ("", Some(quant)) if is_name(quant) => Wanted::Quant(quant.to_uppercase()),
            _ => return None,
        };
        (is_name(owner) && is_name(repo) && revision.split('/').all(is_name)).then(|| Self {
            owner: (*owner).into(),
            repo: (*repo).into(),
            revision,
            wanted,
        })
    }
}

pub(super) fn is_gguf(path: &str) -> bool {
    path.to_lowercase().ends_with(".gguf")
}

fn is_name(text: &str) -> bool {
    !text.starts_with('.') && !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> String {
        match Source::parse(text, "https://mirror.test/") {
            Ok(Source::File(path)) => path.display().to_string(),
            Ok(Source::Hub(hub)) => format!("{} {} {} {:?}", hub.owner, hub.repo, hub.revision, hub.wanted),
            Err(_) => "refused".into(),
        }
    }

    #[test]
    fn names_links_and_paths_are_read_as_people_paste_them() {
        let cases = [
            (" me/Tiny-1.5-GGUF/\n", "me Tiny-1.5-GGUF main Usual"),
            ("me/r:q8_0", "me r main Quant(\"Q8_0\")"),
            ("hf.co/me/r:latest", "me r main Usual"),
            ("me/r:a.gguf", "me r main Path(\"a.gguf\")"),
            ("hf://me/r/big/a.gguf", "me r main Path(\"big/a.gguf\")"),
            ("https://huggingface.co/me/r/resolve/v2/a%20b.gguf?download=true", "me r v2 Path(\"a b.gguf\")"),
            ("https://mirror.test/me/r/tree/refs%2Fpr%2F1", "me r refs/pr/1 Usual"),
            ("'/models/my model.gguf'", "/models/my model.gguf"),
        ];
        for (text, expected) in cases {
            assert_eq!(read(text), expected, "{text}");
        }
        for text in ["", "qwen", "a.gguf", "./a.gguf", "me/../x", "me/r/README.md", "me/r:", "https://other.test/me/r"]
        {
            assert_eq!(read(text), "refused", "{text}");
        }
    }

    #[test]
    fn a_long_name_is_refused() {
        let path = |length: usize| format!("{:x<length$}", "/models/");
        assert_eq!([read(&path(1000)), read(&path(1001))], [path(1000), "refused".into()]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_names_more_than_a_repository(text in r"(hf\.co/)?([a-zé.%2?# ]{0,3}[/:]?|blob/|\.gguf){0,8}") {
            if let Ok(Source::Hub(hub)) = Source::parse(&text, "https://mirror.test") {
                prop_assert!(![hub.owner, hub.repo].iter().any(|name| name.contains(['/', '?', '#', '%']) || name == ".."));
            }
        }
    }
}
