//! Reading config.yaml as people save it.

use std::io::Read;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use brocket_gateway::{LocalSettings, ModelEntry};
use brocket_protocol::gateway::{ModelRoles, UploadLimits};
use brocket_protocol::policy::ToolPolicy;
use serde::Deserialize;
use serde_path_to_error::Track;

use crate::encoding::decode;

const LARGEST_BYTES: u64 = 1 << 20;

/// A section is optional twice over: it may be left out, or have all its lines commented out.
#[derive(Debug, Default, Deserialize)]
pub(super) struct File {
    pub models: Option<Vec<ModelEntry>>,
    pub model_roles: Option<ModelRoles>,
    pub local_model: Option<LocalSettings>,
    pub memory: Option<brocket_gateway::MemorySettings>,
    pub tool_policy: Option<ToolPolicy>,
    pub uploads: Option<Uploads>,
    pub web_search: Option<brocket_gateway::SearchSection>,
    pub tools: Option<Vec<brocket_gateway::ToolEntry>>,
    pub skills: Option<Skills>,
    pub server: Option<Server>,
    pub runtime: Option<brocket_agent_runtime::Settings>,
    pub sandbox: Option<brocket_sandbox_manager::Settings>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Uploads {
    max_files: Option<NonZeroUsize>,
    max_file_size: Option<NonZeroU64>,
    max_total_size: Option<NonZeroU64>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Skills {
    pub folders: Option<Vec<std::path::PathBuf>>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Server {
    pub public_url: Option<String>,
    pub cors_origins: Option<Vec<String>>,
    pub max_connections: Option<NonZeroUsize>,
}

impl Uploads {
    pub fn limits(&self) -> UploadLimits {
        let usual = UploadLimits::default();
        let max_file_size = self.max_file_size.map_or(usual.max_file_size, NonZeroU64::get);
        UploadLimits {
            max_files: self.max_files.map_or(usual.max_files, NonZeroUsize::get),
            max_file_size,
            // Whoever raises only the limit for one file expects such a file to pass.
            max_total_size: self.max_total_size.map_or(usual.max_total_size.max(max_file_size), NonZeroU64::get),
        }
    }
}

impl File {
    /// Also returns the keys that mean nothing here.
    pub fn read(path: &Path) -> Result<(Self, Vec<String>)> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(LARGEST_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= LARGEST_BYTES, "it is larger than 1 MiB");
        Self::parse(&bytes)
    }

    fn parse(bytes: &[u8]) -> Result<(Self, Vec<String>)> {
        let mut options = serde_saphyr::Options::default();
        // The lines around a mistake may hold a key.
        options.with_snippet = false;
        // Text copied from a web page has no-break spaces, which YAML would take for part of a key.
        let text = decode(bytes).replace('\u{a0}', " ");
        let (mut ignored, mut track) = (Vec::new(), Track::new());
        let read = serde_saphyr::with_deserializer_from_str_with_options(&text, options, |yaml| {
            let yaml = serde_path_to_error::Deserializer::new(yaml, &mut track);
            serde_ignored::deserialize(yaml, |key| ignored.push(quote_key(&key.to_string().replace("?.", ""))))
        });
        let file: Option<Self> = read.map_err(|cause| explain(&cause, &track.path()))?;
        Ok((file.unwrap_or_default(), ignored))
    }
}

/// With no space after its colon, `api_key:sk-…` is all one key.
fn quote_key(key: &str) -> String {
    format!("`{:.80}`", key.split_inclusive(':').next().unwrap_or_default())
}

fn explain(cause: &serde_saphyr::Error, place: &serde_path_to_error::Path) -> anyhow::Error {
    const WHOLE: &str = "expected a whole number with no quotes or unit";
    const PLAIN_WORDS: [(&str, &str); 7] = [
        ("invalid u32", WHOLE),
        ("invalid u64", WHOLE),
        ("invalid usize", WHOLE),
        ("invalid floating point", "expected a number with no quotes"),
        ("expected sequence start", "expected a list, with `- ` before each entry,"),
        ("expected mapping start", "expected lines of `key: value`"),
        ("expected string scalar", "expected a text"),
    ];
    let said = cause.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let said = PLAIN_WORDS.iter().fold(said, |said, (term, words)| said.replace(term, words));
    match place.to_string().trim_end_matches(['.', '?']) {
        "" => anyhow!("{said}"),
        place => anyhow!("in {}: {said}", quote_key(place)),
    }
}

#[cfg(test)]
mod tests {
    use brocket_gateway::{Model, declared_models};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SAMPLE: &str = "models:\n  - name: 4.1\n    display_name: Modèle préféré, très économique\n    \
                          api_key: 0123\n    supports_vision: yes\n    extra_body: {top_k: 5}\n";

    fn models(bytes: &[u8]) -> Vec<Model> {
        let (file, ignored) = File::parse(bytes).unwrap();
        assert_eq!(ignored, [""; 0]);
        declared_models(file.models.unwrap(), ModelRoles::default(), &|_| None).unwrap().models
    }

    fn refusal(text: &str) -> String {
        File::parse(text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn texts_that_look_like_numbers_stay_as_written() {
        let config = models(SAMPLE.as_bytes()).remove(0).config;
        assert_eq!((config.name.as_str(), config.api_key.unwrap().0.as_str()), ("4.1", "0123"));
        assert!(config.supports_vision);
        assert_eq!(config.extra_body["top_k"], 5);
    }

    #[test]
    fn every_key_that_deerflow_promises_is_used() {
        let text = "models:
  - name: a
    use: langchain_openai:ChatOpenAI
    model: m
    display_name: A
    api_key: k
    api_base: http://box/v1
    max_tokens: 100
    temperature: 0
    timeout: 600.0
    max_retries: 2
    extra_body: {top_k: 5}
    context_window: 9000
    supports_thinking: true
    supports_vision: true
    when_thinking_enabled: {extra_body: {think: true}}
    use_responses_api: true
    pricing: {currency: CNY, input_per_million: 8, output_per_million: 32.0, input_cache_hit_per_million: 0.8}
";
        let expected = serde_json::json!({
            "name": "a", "model": "m", "api": "responses", "base_url": "http://box/v1", "api_key": "k",
            "max_tokens": 100, "temperature": 0, "timeout": 600, "max_retries": 2, "extra_body": {"top_k": 5},
            "context_window": 9000, "supports_thinking": true, "supports_vision": true,
            "when_thinking_enabled": {"think": true},
            "pricing": {"currency": "CNY", "input_per_million": 8, "output_per_million": 32, "input_cache_hit_per_million": 0.8},
        });
        assert_eq!(models(text.as_bytes())[0].config, serde_json::from_value(expected).unwrap());
    }

    #[test]
    fn the_local_servers_address_cannot_be_overridden() {
        let check = |list: &str| {
            let text = format!("local_model: {{arguments: {list}}}");
            File::parse(text.as_bytes()).unwrap().0.local_model.unwrap().check()
        };
        assert_eq!(check("[--threads, 4, --model-draft, d.gguf]"), Ok(()));
        assert!(check("[--host, 0.0.0.0]").unwrap_err().contains("--host"));
        assert!(check("[--api_key=k]").unwrap_err().contains("--api-key,"));
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let marked = format!("\u{feff}{SAMPLE}");
        let saved = [
            marked.clone().into_bytes(),
            SAMPLE.replace('\n', "\r\n").into_bytes(),
            SAMPLE.replace('\n', "\r").into_bytes(),
            SAMPLE.replace(' ', "\u{a0}").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            SAMPLE.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            encoding_rs::WINDOWS_1252.encode(SAMPLE).0.into_owned(),
        ];
        for (index, bytes) in saved.iter().enumerate() {
            assert_eq!(models(bytes), models(SAMPLE.as_bytes()), "form {index}");
        }
    }

    #[test]
    fn empty_files_and_sections_leave_the_defaults() {
        for text in ["", "\n", "# nothing\n", "---\n", "models:\n  # - name: a\nuploads:\nruntime:\nsandbox:\n"] {
            let (file, ignored) = File::parse(text.as_bytes()).unwrap();
            assert!(file.models.is_none() && ignored.is_empty(), "{text:?}");
        }
    }

    #[test]
    fn unknown_sections_and_keys_are_listed_and_the_rest_is_read() {
        let text = "config_version: 3\nmodels:\n- {name: a, colour: {of: sky}}\nsandbox: {use: x, tmp_mb: 7}\n\
                    runtime: {lease: 1}\n";
        let (file, ignored) = File::parse(text.as_bytes()).unwrap();
        assert_eq!(ignored, ["`config_version`", "`models.0.colour`", "`sandbox.use`", "`runtime.lease`"]);
        assert_eq!(file.sandbox.unwrap().tmp_mb, 7);
    }

    #[test]
    fn a_mistake_names_its_line_and_shows_no_key() {
        let cause = refusal("models:\n  - api_key: sk-hidden\n    max_tokens: many\n");
        let expected = "in `models[0].max_tokens`: expected a whole number with no quotes or unit at line 3, column 17";
        assert_eq!(cause, expected);
        assert_eq!(File::parse(b"models: [{api_key:sk-hidden}]").unwrap().1, ["`models.0.api_key:`"]);
        assert!(refusal("uploads:\n  max_files: 0\n").contains("line 2"));
    }

    #[test]
    fn a_misspelt_rule_of_the_tool_policy_is_refused_and_not_dropped() {
        assert!(refusal("tool_policy:\n  tool: {bash: deny}\n").contains("`tool`"));
        assert!(refusal("tool_policy:\n  default: never\n").contains("never"));
    }

    #[test]
    fn deep_nesting_and_alias_bombs_are_refused() {
        let deep = format!("models:\n- extra_body: {{a: {}{}}}", "[".repeat(5000), "]".repeat(5000));
        let level = |n: usize| format!("    l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
        let bomb = format!("models:\n- extra_body:\n    l0: &l0 x\n{}", (1..12).map(level).collect::<String>());
        assert!(File::parse(deep.as_bytes()).is_err() && File::parse(bomb.as_bytes()).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_damaged_file_is_read_or_refused_with_a_cause(at in 0..SAMPLE.len(), junk in any::<[u8; 3]>()) {
            let mut bytes = SAMPLE.as_bytes().to_vec();
            bytes.splice(at..at, junk);
            prop_assert!(File::parse(&bytes).err().is_none_or(|cause| !cause.to_string().is_empty()));
        }
    }
}
