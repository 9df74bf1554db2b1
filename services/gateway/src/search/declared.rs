//! The search service that config.yaml and the environment name.

use brocket_protocol::model::ApiKey;
use brocket_protocol::web::{MOST_RESULTS, SaveSearch, SearchProvider};
use brocket_search::Service;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::models::variable;

/// A provider, its module in DeerFlow, and the variables of its key and of its address.
const PROVIDERS: [(SearchProvider, &str, &[&str], &[&str]); 4] = [
    (SearchProvider::Tavily, ".tavily.", &["TAVILY_API_KEY"], &[]),
    (SearchProvider::Brave, ".brave.", &["BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"], &[]),
    (SearchProvider::Searxng, ".searxng.", &[], &["SEARXNG_URL"]),
    (SearchProvider::Duckduckgo, ".ddg_search.", &[], &[]),
];

/// The section `web_search`. A misspelt key is an error, because ignoring it could send queries elsewhere.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchSection {
    provider: Option<SearchProvider>,
    base_url: Option<String>,
    api_key: Option<ApiKey>,
    max_results: Option<u32>,
}

/// An entry of DeerFlow's section `tools`.
#[derive(Debug, Deserialize)]
pub struct ToolEntry {
    #[serde(default)]
    name: String,
    #[serde(default, rename = "use")]
    module: String,
    #[serde(rename = "group")]
    _group: Option<String>,
    base_url: Option<String>,
    api_key: Option<ApiKey>,
    max_results: Option<u32>,
}

/// With warnings.
pub fn declared_search(
    section: Option<SearchSection>,
    tools: Vec<ToolEntry>,
    env: &dyn Fn(&str) -> Option<String>,
) -> Result<(Service, Vec<String>), String> {
    let mut warnings = Vec::new();
    let section = of_tools(tools, section, &mut warnings);
    let first = |names: &[&str]| names.iter().find_map(|name| env(name));
    let expand = |text: String| variable(text.trim()).map_or_else(|| Some(text.clone()), env);

    let named = env("BROCKET_SEARCH").map(|name| {
        SearchProvider::deserialize(name.to_lowercase().into_deserializer())
            .map_err(|cause: serde::de::value::Error| format!("BROCKET_SEARCH: {cause}."))
    });
    let hinted = || PROVIDERS.iter().find(|(_, _, keys, urls)| first(keys).or(first(urls)).is_some()).map(|it| it.0);
    let provider = named.transpose()?.or(section.provider).or_else(hinted).unwrap_or_default();
    if section.provider.is_none() && (section.api_key.is_some() || section.base_url.is_some()) {
        return Err("`web_search` needs a `provider`: duckduckgo, searxng, tavily, brave or off.".into());
    }
    // One provider's key must not go to another.
    let is_meant = section.provider == Some(provider);
    let section =
        if is_meant { section } else { SearchSection { max_results: section.max_results, ..Default::default() } };

    let (keys, urls) = PROVIDERS.iter().find(|it| it.0 == provider).map(|it| (it.2, it.3)).unwrap_or_default();
    let service = Service::new(SaveSearch {
        provider,
        base_url: env("BROCKET_SEARCH_URL").or_else(|| expand(section.base_url?)).or_else(|| first(urls)),
        api_key: section.api_key.and_then(|key| expand(key.0)).or_else(|| first(keys)).map(ApiKey),
        max_results: section.max_results,
    });
    let service = service.map_err(|cause| format!("Web search: {cause}"))?;
    warnings.extend(service.fault());
    Ok((service, warnings))
}

/// Brocket's own section wins over DeerFlow's.
fn of_tools(tools: Vec<ToolEntry>, own: Option<SearchSection>, warnings: &mut Vec<String>) -> SearchSection {
    if tools.iter().any(|tool| tool.name != "web_search") {
        let advice = "Of `tools`, only web_search is read. The others are built in, and `tool_policy` can deny any.";
        warnings.push(advice.into());
    }
    let entry = tools.into_iter().find(|tool| tool.name == "web_search").filter(|_| own.is_none());
    let Some(ToolEntry { module, base_url, api_key, max_results, .. }) = entry else { return own.unwrap_or_default() };
    let max_results = max_results.map(|count| count.clamp(1, MOST_RESULTS));
    let Some(provider) = PROVIDERS.iter().find(|it| module.contains(it.1)).map(|it| it.0) else {
        warnings.push(format!(
            "Web search is off, because Brocket does not have `{module:.80}`. Choose a provider under Settings."
        ));
        return SearchSection { provider: Some(SearchProvider::Off), ..Default::default() };
    };
    // DeerFlow's default.
    let base_url = base_url.or_else(|| (provider == SearchProvider::Searxng).then(|| "http://localhost:8088".into()));
    SearchSection { provider: Some(provider), base_url, api_key, max_results }
}
