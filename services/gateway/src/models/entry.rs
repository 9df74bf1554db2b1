//! One entry of `models:` in config.yaml. It has DeerFlow's shape, whose keys are the arguments of a LangChain class.

use brocket_llm::Preset;
use brocket_protocol::Object;
use brocket_protocol::gateway::{ModelKind, ModelSource};
use brocket_protocol::model::{Api, ApiKey, ModelConfig, Pricing};
use serde::Deserialize;
use serde_json::{Value, json};

use super::declared::Env;
use super::{Model, input};

/// A word in `use`, and the preset that it stands for. The first that matches counts.
const CLASSES: [(&str, &str); 9] = [
    ("azure", "azure"),
    ("anthropic", "anthropic"),
    ("claude", "anthropic"),
    ("deepseek", "deepseek"),
    ("google_genai", "gemini"),
    ("ollama", "ollama"),
    ("vllm", "vllm"),
    ("openrouter", "openrouter"),
    ("chatopenai", "openai"),
];

/// Where a provider's own client looks for its URL and its key.
const VARIABLES: [(&str, &[&str], &[&str]); 7] = [
    ("openai", &["OPENAI_BASE_URL", "OPENAI_API_BASE"], &["OPENAI_API_KEY"]),
    ("azure", &["AZURE_OPENAI_ENDPOINT"], &["AZURE_OPENAI_API_KEY"]),
    ("anthropic", &["ANTHROPIC_BASE_URL"], &["ANTHROPIC_API_KEY"]),
    ("deepseek", &[], &["DEEPSEEK_API_KEY"]),
    ("gemini", &[], &["GOOGLE_API_KEY", "GEMINI_API_KEY"]),
    ("qwen", &[], &["DASHSCOPE_API_KEY"]),
    ("openrouter", &[], &["OPENROUTER_API_KEY"]),
];

/// Its texts may be `$NAME`, which reads the environment.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ModelEntry {
    name: Option<String>,
    model: Option<String>,
    display_name: Option<String>,
    description: Option<String>,
    kind: Option<ModelKind>,
    #[serde(rename = "use")]
    class: Option<String>,
    provider: Option<String>,
    api: Option<Api>,
    use_responses_api: Option<bool>,
    output_version: Option<String>,
    api_key: Option<ApiKey>,
    #[serde(alias = "gemini_api_key", alias = "google_api_key", alias = "anthropic_api_key")]
    openai_api_key: Option<ApiKey>,
    base_url: Option<String>,
    #[serde(alias = "openai_api_base", alias = "anthropic_api_url", alias = "azure_endpoint")]
    api_base: Option<String>,
    #[serde(alias = "deployment_name")]
    azure_deployment: Option<String>,
    #[serde(alias = "openai_api_version")]
    api_version: Option<String>,
    context_window: Option<u32>,
    max_tokens: Option<u32>,
    #[serde(alias = "max_output_tokens")]
    max_completion_tokens: Option<u32>,
    /// Ollama's `max_tokens`, with negative numbers for no limit.
    num_predict: Option<i64>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    timeout: Option<f64>,
    #[serde(alias = "default_request_timeout")]
    request_timeout: Option<f64>,
    read_timeout: Option<f64>,
    stream_chunk_timeout: Option<f64>,
    max_retries: Option<u32>,
    max_concurrent: Option<u32>,
    fallbacks: Option<Vec<String>>,
    extra_body: Option<Object>,
    model_kwargs: Option<Object>,
    supports_thinking: Option<bool>,
    supports_reasoning_effort: Option<bool>,
    supports_vision: Option<bool>,
    thinking: Option<Object>,
    when_thinking_enabled: Option<Object>,
    when_thinking_disabled: Option<Object>,
    pricing: Option<Pricing>,
}

/// Replaces `$NAME`, and remembers the names that are not set.
struct Reader<'a> {
    env: Env<'a>,
    unset: Vec<String>,
}

impl ModelEntry {
    /// An error is a mistake in the file; what the environment lacks is the model's `fault`.
    pub(super) fn resolve(self, env: Env) -> Result<Model, String> {
        let mut read = Reader { env, unset: Vec::new() };
        let written_model = self.model.clone().filter(|text| !text.trim().is_empty());
        let (name, deployment) = (read.text(self.name), read.text(self.azure_deployment));
        let model = deployment.or(read.text(self.model));
        let name = name.or_else(|| model.clone()).or(written_model).ok_or("`name` or `model` must be given")?;
        let named = read.text(self.provider).map(|id| input::preset(&id)).transpose()?;
        let class = self.class.as_deref().map_or(Some("openai"), preset_of_class);
        let preset = named.or(class.and_then(|id| input::preset(id).ok()));
        let id = preset.map_or("", |preset| preset.id);
        let wants_responses = self.use_responses_api.unwrap_or(self.output_version.as_deref() == Some("responses/v1"));
        let api = self.api.or(wants_responses.then_some(Api::Responses)).unwrap_or(match preset {
            Some(preset) if named.is_some() && self.use_responses_api.is_none() => preset.api,
            Some(preset) if preset.api == Api::Anthropic => preset.api,
            _ => Api::Chat,
        });

        let mut extra_body = Object::from_iter(self.top_p.map(|top_p| ("top_p".to_owned(), json!(top_p))));
        extra_body.extend(self.model_kwargs.into_iter().chain(self.extra_body).flatten());
        let mut enabled = as_body(self.when_thinking_enabled.unwrap_or_default(), id);
        if let Some(thinking) = self.thinking {
            let mut merged = enabled.get("thinking").and_then(Value::as_object).cloned().unwrap_or_default();
            merged.extend(thinking);
            enabled.insert("thinking".into(), merged.into());
        }
        let disabled = self.when_thinking_disabled.map_or_else(|| opposite(&enabled), |given| as_body(given, id));
        let ollama_limit = self.num_predict.and_then(|count| u32::try_from(count).ok()).filter(|count| *count > 0);
        let mut config = ModelConfig {
            model: model.unwrap_or_else(|| name.clone()),
            name,
            api,
            // These two classes also front other providers, whose quirks the URL tells better.
            provider: preset.filter(|_| named.is_some() || !matches!(id, "openai" | "deepseek")).map(|_| id.into()),
            base_url: read.text(self.base_url.or(self.api_base)).unwrap_or_default(),
            api_key: read.text(self.api_key.or(self.openai_api_key).map(|key| key.0)).map(ApiKey),
            max_tokens: self.max_tokens.or(self.max_completion_tokens).or(ollama_limit),
            temperature: self.temperature,
            timeout: self.timeout.or(self.request_timeout).or(self.read_timeout).or(self.stream_chunk_timeout),
            max_retries: self.max_retries,
            supports_vision: self.supports_vision.unwrap_or_default(),
            extra_body: read.object(extra_body),
            context_window: self.context_window,
            supports_thinking: self.supports_thinking.unwrap_or_default(),
            supports_reasoning_effort: self.supports_reasoning_effort.unwrap_or_default(),
            when_thinking_enabled: read.object(enabled),
            when_thinking_disabled: read.object(disabled),
            pricing: self.pricing,
            max_concurrent: self.max_concurrent,
            fallbacks: self.fallbacks.into_iter().flatten().map(|name| name.trim().to_owned()).collect(),
        };
        input::check_numbers(&config)?;
        let api_version = read.text(self.api_version);
        let located = match read.unset.as_slice() {
            [] => locate(&mut config, preset, api_version, env),
            unset => Err(format!("reads {}, which is not set", unset.join(" and "))),
        };
        if located.is_err() {
            (config.base_url, config.api_key) = (String::new(), None);
        }
        Ok(Model {
            kind: self.kind.unwrap_or_default(),
            display_name: self.display_name,
            description: self.description,
            fault: located.err().map(|fault| format!("Model \"{}\" in config.yaml {fault}.", config.name)),
            ..Model::new(ModelSource::Config, config)
        })
    }
}

impl Reader<'_> {
    fn text(&mut self, text: Option<String>) -> Option<String> {
        let text = text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())?;
        let Some(variable) = variable(&text) else { return Some(text) };
        (self.env)(variable).or_else(|| {
            self.unset.push(format!("${variable}"));
            None
        })
    }

    fn object(&mut self, mut object: Object) -> Object {
        object.values_mut().for_each(|value| self.value(value));
        object
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) if variable(text).is_some() => *value = self.text(Some(text.clone())).into(),
            Value::Array(values) => values.iter_mut().for_each(|value| self.value(value)),
            Value::Object(object) => object.values_mut().for_each(|value| self.value(value)),
            _ => {}
        }
    }
}

/// The name in `$NAME` or `${NAME}`.
pub(crate) fn variable(text: &str) -> Option<&str> {
    let name = text.strip_prefix('$')?;
    let name = name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name);
    Some(name).filter(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

fn preset_of_class(class: &str) -> Option<&'static str> {
    let class = class.to_lowercase();
    CLASSES.iter().find(|(word, _)| class.contains(word)).map(|(_, id)| *id)
}

/// Completes the URL and the key. A key from the environment goes only to its own provider.
fn locate(config: &mut ModelConfig, preset: Option<&Preset>, version: Option<String>, env: Env) -> Result<(), String> {
    let id = preset.map_or("", |preset| preset.id);
    let (_, urls, keys) = VARIABLES.iter().find(|(known, ..)| *known == id).unwrap_or(&("", &[], &[]));
    let usual = preset.map_or("", |preset| preset.base_url);
    // Azure has no usual URL: each account has its own.
    let at_home = config.base_url.is_empty() || Preset::at(&config.base_url).is_some_and(|found| found.id == id);
    if at_home && config.api_key.is_none() {
        config.api_key = keys.iter().find_map(|name| env(name)).map(ApiKey);
    }
    if config.base_url.is_empty() {
        config.base_url = urls.iter().find_map(|name| env(name)).unwrap_or_else(|| usual.into());
    }
    let Some(mut url) = input::web_url(&config.base_url) else {
        return Err(match (config.base_url.is_empty(), preset) {
            (true, None) => "needs a `base_url`, since its `use` names no known provider".into(),
            _ => "needs a `base_url` that is a whole http or https URL".into(),
        });
    };
    // These classes take a server's root, and add the rest themselves.
    let rest = match (id, url.path().trim_end_matches('/'), version) {
        ("azure", "", Some(version)) if config.api == Api::Chat => {
            url.query_pairs_mut().append_pair("api-version", &version);
            vec!["openai", "deployments", &config.model]
        }
        ("azure", "", _) => vec!["openai", "v1"],
        ("gemini", "", _) => vec!["v1beta", "openai"],
        ("ollama", "", _) => vec!["v1"],
        ("anthropic", path, _) if !path.ends_with("/v1") && !path.ends_with("/messages") => vec!["v1"],
        _ => return Ok(()),
    };
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(rest);
    }
    config.base_url = url.into();
    Ok(())
}

/// Turns a class's arguments into the keys that it would put in a request's body.
fn as_body(arguments: Object, preset: &str) -> Object {
    let mut body = Object::new();
    for (key, value) in arguments {
        match (preset, key.as_str(), value) {
            (_, "extra_body" | "model_kwargs", Value::Object(inner)) => body.extend(inner),
            ("gemini", "thinking_budget" | "thinking_level" | "include_thoughts", value) => {
                if let Some(extra) = body.entry("extra_body").or_insert_with(|| json!({})).as_object_mut()
                    && let Some(google) = extra.entry("google").or_insert_with(|| json!({})).as_object_mut()
                    && let Some(config) = google.entry("thinking_config").or_insert_with(|| json!({})).as_object_mut()
                {
                    config.insert(key, value);
                }
            }
            // The switch of Ollama's own protocol. The preset has the one for Chat Completions.
            ("ollama", "reasoning", _) => {}
            (_, _, value) => drop(body.insert(key, value)),
        }
    }
    body
}

/// What switches thinking off, for an entry that only says how to switch it on.
fn opposite(enabled: &Object) -> Object {
    let mut disabled = Object::new();
    if enabled.get("thinking").is_some_and(|thinking| thinking["type"].is_string()) {
        disabled.insert("thinking".into(), json!({"type": "disabled"}));
    }
    let switches = ["thinking", "enable_thinking"].into_iter();
    let used = switches.filter(|switch| enabled.get("chat_template_kwargs").is_some_and(|set| set[switch] == true));
    let off: Object = used.map(|switch| (switch.to_owned(), false.into())).collect();
    if !off.is_empty() {
        disabled.insert("chat_template_kwargs".into(), off.into());
    }
    disabled
}
