//! Asking Hugging Face, or a mirror of it, what a repository holds and for its files.

use std::time::Duration;

use brocket_protocol::model::ApiKey;
use brocket_service::{ApiError, root_cause};
use reqwest::header::{LINK, RANGE};
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use super::pick::pick;
use super::source::HubSource;

const USUAL_ENDPOINT: &str = "https://huggingface.co";
const SILENCE: Duration = Duration::from_secs(60);
const LARGEST_LISTING: usize = 16 << 20;
const MOST_PAGES: usize = 20;

#[derive(Debug, Clone, Default)]
pub struct HubSettings {
    /// Hugging Face's own, unless it is set.
    pub endpoint: Option<String>,
    pub token: Option<ApiKey>,
    pub offline: bool,
    /// How long the hub may stay silent, if longer than usual.
    pub patience: Duration,
}

/// One file at one commit, so that a download that is resumed next week gets the same bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HubFile {
    /// `owner/repo`.
    pub repo: String,
    pub commit: String,
    pub path: String,
    pub size: u64,
    pub sha256: String,
}

pub(crate) struct Hub {
    http: reqwest::Client,
    endpoint: Url,
    token: Option<ApiKey>,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct TreeEntry {
    path: String,
    lfs: Option<Lfs>,
}

#[derive(Deserialize)]
struct Lfs {
    oid: String,
    size: u64,
}

impl HubSettings {
    /// From the variables and the token file that Hugging Face's own clients read.
    pub fn from_environment(env: &dyn Fn(&str) -> Option<String>) -> Self {
        let cache = || env("XDG_CACHE_HOME").or_else(|| Some(env("HOME")? + "/.cache"));
        let home = || env("HF_HOME").or_else(|| Some(cache()? + "/huggingface"));
        let signed_in = || std::fs::read_to_string(env("HF_TOKEN_PATH").or_else(|| Some(home()? + "/token"))?).ok();
        let is_on =
            |name| env(name).is_some_and(|text| ["1", "on", "yes", "true"].contains(&text.to_lowercase().as_str()));
        let token = env("HF_TOKEN").or_else(|| env("HUGGING_FACE_HUB_TOKEN")).or_else(signed_in);
        let token = token.filter(|token| !token.trim().is_empty() && !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"));
        let seconds = env("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
        Self {
            endpoint: env("HF_ENDPOINT"),
            token: token.map(|token| ApiKey(token.trim().into())),
            offline: is_on("HF_HUB_OFFLINE"),
            patience: Duration::from_secs(seconds.unwrap_or_default().into()),
        }
    }

    pub(super) fn endpoint(&self) -> &str {
        self.endpoint.as_deref().unwrap_or(USUAL_ENDPOINT)
    }
}

impl Hub {
    pub fn new(settings: &HubSettings) -> Result<Self, ApiError> {
        if settings.offline {
            return Err(ApiError::conflict("HF_HUB_OFFLINE is set. Unset it, or bring the files to this machine."));
        }
        let endpoint = Url::parse(settings.endpoint()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or_else(|| ApiError::conflict("HF_ENDPOINT must be a whole http or https URL."))?;
        // Files come from another host by a redirect, on which the client drops the token.
        let http = reqwest::Client::builder().user_agent(concat!("brocket/", env!("CARGO_PKG_VERSION")));
        let http = http.connect_timeout(Duration::from_secs(15)).read_timeout(settings.patience.max(SILENCE)).build();
        let http = http.map_err(|cause| ApiError::internal(format_args!("no HTTPS client: {}", root_cause(&cause))))?;
        Ok(Self { http, endpoint, token: settings.token.clone() })
    }

    pub(super) async fn find(&self, source: &HubSource) -> Result<Vec<HubFile>, ApiError> {
        let repo = format!("{}/{}", source.owner, source.repo);
        let about = |what, revision| self.url(["api", "models", &source.owner, &source.repo, what, revision]);
        let Revision { sha: commit } =
            self.read(self.get(about("revision", &source.revision), &repo, 0).await?).await?;
        let mut page = about("tree", &commit);
        page.set_query(Some("recursive=true"));
        let mut entries = Vec::<TreeEntry>::new();
        for _ in 0..MOST_PAGES {
            let response = self.get(page.clone(), &repo, 0).await?;
            let next = next_page(&response);
            entries.extend(self.read::<Vec<_>>(response).await?);
            // Only the query is taken: a mirror's link may point to the hub behind it.
            let Some(next) = next else { break };
            page.set_query(next.query());
        }
        let paths: Vec<&str> = entries.iter().map(|entry| entry.path.as_str()).collect();
        let parts =
            pick(&paths, &source.wanted).map_err(|cause| ApiError::unprocessable(format!("{repo} {cause}.")))?;
        let described = parts.into_iter().map(|path| {
            let lfs = entries.iter().find(|entry| entry.path == path).and_then(|entry| entry.lfs.as_ref());
            // The hub masks the hashes of a gated repository from whoever has no access.
            let lfs = lfs.filter(|lfs| lfs.oid.len() == 64 && lfs.oid.bytes().all(|byte| byte.is_ascii_hexdigit()));
            let lfs = lfs.ok_or_else(|| {
                ApiError::unprocessable(format!("The hub gives no checksum for {path}. {}", self.access_advice()))
            })?;
            let sha256 = lfs.oid.to_lowercase();
            Ok(HubFile { repo: repo.clone(), commit: commit.clone(), path: path.into(), size: lfs.size, sha256 })
        });
        described.collect()
    }

    /// The reply has status 206 if the hub heeds `offset`.
    pub async fn open(&self, file: &HubFile, offset: u64) -> Result<Response, ApiError> {
        let url = self.url(file.repo.split('/').chain(["resolve", &file.commit]).chain(file.path.split('/')));
        self.get(url, &file.repo, offset).await
    }

    /// A failure that may pass has status 502.
    pub fn lost(&self, cause: impl std::fmt::Display) -> ApiError {
        let hub = self.endpoint.origin().ascii_serialization();
        let detail = format!("The hub at {hub} failed: {cause}. Check the network, or set HF_ENDPOINT to a mirror.");
        ApiError::new(StatusCode::BAD_GATEWAY, detail)
    }

    fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    async fn get(&self, url: Url, repo: &str, offset: u64) -> Result<Response, ApiError> {
        let mut request = self.http.get(url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(&token.0);
        }
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        let response = request.send().await.map_err(|cause| self.lost(root_cause(&cause.without_url())))?;
        match response.status().as_u16() {
            200 | 206 => Ok(response),
            // To a stranger, the hub answers the same for a private repository and for none.
            status @ (401 | 403 | 404) => Err(ApiError::unprocessable(format!(
                "The hub has no {repo}, or does not give it out (status {status}). Check the name. {}",
                self.access_advice()
            ))),
            status => Err(self.lost(format_args!("status {status}"))),
        }
    }

    async fn read<T: DeserializeOwned>(&self, mut response: Response) -> Result<T, ApiError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.lost(root_cause(&cause.without_url())))? {
            body.extend(chunk);
            if body.len() > LARGEST_LISTING {
                return Err(self.lost("its listing is larger than 16 MiB"));
            }
        }
        serde_json::from_slice(&body).map_err(|_| self.lost("its answer is not a repository's listing"))
    }

    fn access_advice(&self) -> &'static str {
        match self.token {
            Some(_) => "If the repository is gated, accept its terms with the account that HF_TOKEN belongs to.",
            None => "If the repository is gated or private, start Brocket with HF_TOKEN set.",
        }
    }
}

fn next_page(response: &Response) -> Option<Url> {
    let link = response.headers().get(LINK)?.to_str().ok()?.split(',').find(|link| link.contains("rel=\"next\""))?;
    response.url().join(link.split_once('<')?.1.split_once('>')?.0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_found_where_the_hubs_own_clients_find_it() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join(".cache/huggingface")).unwrap();
        std::fs::write(home.path().join(".cache/huggingface/token"), "hf_saved\n").unwrap();
        let token = |(name, value): (&str, &str)| {
            let env = [("HOME", home.path().to_str().unwrap()), (name, value)];
            let read = |wanted: &str| env.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).into());
            HubSettings::from_environment(&read).token.map(|token| token.0).unwrap_or_default()
        };
        let cases =
            [("", ""), ("HF_TOKEN", "hf_set"), ("HF_HOME", "/nowhere"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "True")];
        assert_eq!(cases.map(token), ["hf_saved", "hf_set", "", ""]);
    }
}
