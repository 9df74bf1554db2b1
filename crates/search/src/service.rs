//! A search service's settings, checked.

use brocket_protocol::model::ApiKey;
use brocket_protocol::web::{LONGEST_URL, MOST_RESULTS, SaveSearch, SearchHit, SearchProvider};
use reqwest::RequestBuilder;
use url::Url;

use crate::error::Cause;
use crate::{brave, duckduckgo, searxng, tavily};

const USUAL_RESULTS: u32 = 5;
const LONGEST_KEY: usize = 2000;

/// How one provider is spoken to.
pub(crate) struct Dialect {
    pub name: &'static str,
    pub usual_url: &'static str,
    /// What follows the base URL.
    pub path: &'static str,
    pub needs_key: bool,
    pub request: fn(&reqwest::Client, &Asked) -> RequestBuilder,
    /// From the status and the body.
    pub read: fn(u16, &str) -> Result<Vec<SearchHit>, Cause>,
}

pub(crate) struct Asked<'a> {
    pub url: String,
    pub key: Option<&'a str>,
    pub query: &'a str,
    pub count: u32,
}

impl Asked<'_> {
    /// A word that starts with `!` would send the search to another site.
    pub fn query_without_bangs(&self) -> String {
        self.query.split(' ').map(|word| word.trim_start_matches('!')).collect::<Vec<_>>().join(" ")
    }
}

pub(crate) fn dialect(provider: SearchProvider) -> Option<&'static Dialect> {
    match provider {
        SearchProvider::Duckduckgo => Some(&duckduckgo::DIALECT),
        SearchProvider::Searxng => Some(&searxng::DIALECT),
        SearchProvider::Tavily => Some(&tavily::DIALECT),
        SearchProvider::Brave => Some(&brave::DIALECT),
        SearchProvider::Off => None,
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Service {
    pub provider: SearchProvider,
    /// With no slash at its end.
    pub base_url: String,
    pub api_key: Option<ApiKey>,
    pub max_results: u32,
}

impl Default for Service {
    fn default() -> Self {
        Self {
            provider: SearchProvider::Duckduckgo,
            base_url: duckduckgo::DIALECT.usual_url.into(),
            api_key: None,
            max_results: USUAL_RESULTS,
        }
    }
}

impl Service {
    /// The error names the field, and never repeats its text.
    pub fn new(settings: SaveSearch) -> Result<Self, String> {
        let SaveSearch { provider, base_url, api_key, max_results } = settings;
        let max_results = max_results.unwrap_or(USUAL_RESULTS);
        if !(1..=MOST_RESULTS).contains(&max_results) {
            return Err(format!("`max_results` must be from 1 to {MOST_RESULTS}."));
        }
        let Some(dialect) = dialect(provider) else {
            return Ok(Self { provider, base_url: String::new(), api_key: None, max_results });
        };
        let given = base_url.as_deref().map(str::trim).filter(|url| !url.is_empty());
        let base_url = checked_url(given.unwrap_or(dialect.usual_url), dialect)?;
        let key = api_key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty());
        if key.is_some_and(|key| key.len() > LONGEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(format!("`api_key` must be at most {LONGEST_KEY} ASCII characters, with no spaces."));
        }
        Ok(Self { provider, base_url, api_key: key.map(|key| ApiKey(key.into())), max_results })
    }

    /// Why no search can work.
    pub fn fault(&self) -> Option<String> {
        let dialect = dialect(self.provider).filter(|dialect| dialect.needs_key && self.api_key.is_none())?;
        Some(format!("{} needs an API key. An admin can enter one under Settings, Web search.", dialect.name))
    }

    /// A key that was given for one goes to the other only if this holds.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.provider == other.provider && self.base_url == other.base_url
    }
}

fn checked_url(text: &str, dialect: &Dialect) -> Result<String, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && text.len() <= LONGEST_URL);
    let Some(url) = url else {
        return Err(format!("`base_url` must be the whole http or https address of {}.", dialect.name));
    };
    if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some() {
        return Err("`base_url` cannot hold a login or a query. Put a key, or USER:PASSWORD, in `api_key`.".into());
    }
    // People paste the address of the search itself.
    let base = url.as_str().trim_end_matches('/');
    let endpoint = dialect.path.trim_end_matches('/');
    Ok(base.strip_suffix(endpoint).filter(|_| url.path().len() >= endpoint.len()).unwrap_or(base).to_owned())
}
