//! Where a model is, and what may be said about it in a message.

use std::time::Duration;

use brocket_protocol::model::ModelConfig;
use reqwest::header::HeaderValue;
use url::{Host, Url};

use crate::Error;

/// Long, because a local model on a CPU says nothing while it reads the prompt.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const QUOTED_CHARACTERS: usize = 400;

pub(crate) struct Endpoint<'a> {
    pub model: &'a ModelConfig,
    pub url: Url,
}

impl<'a> Endpoint<'a> {
    /// `route` is the protocol's path. A base URL that already ends in it is taken as it is.
    pub fn new(model: &'a ModelConfig, route: &str) -> Result<Self, Error> {
        let mut url =
            Url::parse(model.base_url.trim()).map_err(|cause| Error::BadUrl(format!("is invalid ({cause})")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::BadUrl("does not start with http:// or https://".into()));
        }
        let base = url.path().trim_end_matches('/');
        let path = format!("{}{route}", base.strip_suffix(route).unwrap_or(base));
        url.set_path(&path);
        Ok(Self { model, url })
    }

    pub fn key(&self) -> Option<&'a str> {
        self.model.api_key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty())
    }

    pub fn bearer(&self) -> Result<Option<HeaderValue>, Error> {
        let Some(key) = self.key() else { return Ok(None) };
        let header = HeaderValue::try_from(format!("Bearer {key}")).ok().filter(|_| key.is_ascii());
        let mut header = header.ok_or(Error::MalformedKey)?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    /// How long the endpoint may stay silent.
    pub fn patience(&self) -> Duration {
        let set = self.model.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        set.filter(|patience| !patience.is_zero()).unwrap_or(DEFAULT_PATIENCE)
    }

    pub fn is_loopback(&self) -> bool {
        match self.url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    /// The URL without its user, password and query.
    pub fn shown(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.quote(self.url.path()))
    }

    /// Makes a provider's text fit for a message: one short line, without the key that some echo.
    pub fn quote(&self, text: &str) -> String {
        // Masking a stand-in key such as "x" would garble every word.
        let text = match self.key().filter(|key| key.len() >= 4) {
            Some(key) => text.replace(key, "***"),
            None => text.to_owned(),
        };
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let mut line = words.take(QUOTED_CHARACTERS).collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = line.char_indices().nth(QUOTED_CHARACTERS) {
            line.replace_range(end.., "…");
        }
        line
    }
}
