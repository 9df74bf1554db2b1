//! Web search. It runs here, so that its key goes to no other service.

mod declared;

use std::time::{Duration, Instant};

use axum::http::Method;
use brocket_protocol::gateway::ModelTestResult;
use brocket_protocol::id::UserId;
use brocket_protocol::model::ApiKey;
use brocket_protocol::web::{AdmissionRequest, SaveSearch, SearchHit, SearchProvider, SearchRequest, SearchSettings};
use brocket_search::{Searcher, Service};
use brocket_service::{ApiError, Client, Secret};
use brocket_store::gateway::GatewayStore;
use parking_lot::Mutex;

pub use self::declared::{SearchSection, ToolEntry, declared_search};
use crate::state::store_failure;

/// How long another replica's runs may be offered a search that is off, or lack one that is on.
const BELIEVED_FOR: Duration = Duration::from_secs(5);
const TEST_QUERY: &str = "brocket deer";

pub(crate) struct Search {
    store: GatewayStore,
    secret: Secret,
    configured: Service,
    searcher: Searcher,
    is_on: Mutex<Option<(Instant, bool)>>,
}

impl Search {
    pub fn new(store: GatewayStore, secret: Secret, configured: Service) -> Self {
        Self { store, secret, configured, searcher: Searcher::default(), is_on: Mutex::default() }
    }

    pub async fn is_on(&self) -> Result<bool, ApiError> {
        let known = self.is_on.lock().filter(|(since, _)| since.elapsed() < BELIEVED_FOR);
        match known {
            Some((_, is_on)) => Ok(is_on),
            None => Ok(self.settings().await?.provider != SearchProvider::Off),
        }
    }

    pub async fn settings(&self) -> Result<SearchSettings, ApiError> {
        let (service, saved) = self.in_force().await?;
        *self.is_on.lock() = Some((Instant::now(), service.provider != SearchProvider::Off));
        let (fault, Service { provider, base_url, api_key, max_results }) = (service.fault(), service);
        Ok(SearchSettings { provider, base_url, has_api_key: api_key.is_some(), max_results, saved, fault })
    }

    /// `None` goes back to the configured service.
    pub async fn save(&self, admin: UserId, settings: Option<SaveSearch>) -> Result<SearchSettings, ApiError> {
        let sealed = match settings {
            Some(settings) => Some(self.seal(self.complete(settings).await?)),
            None => None,
        };
        self.store.save_web_search(admin, sealed.as_ref()).await.map_err(store_failure)?;
        self.settings().await
    }

    /// No network policy applies: the query is a fixed one, and an admin has asked.
    pub async fn test(&self, settings: SaveSearch) -> Result<ModelTestResult, ApiError> {
        let (service, start) = (self.complete(settings).await?, Instant::now());
        let found = self.searcher.search(&service, TEST_QUERY, None).await;
        let detail = match found.as_deref() {
            Ok([]) => format!("It answers, but found nothing for “{TEST_QUERY}”."),
            Ok([first, ..]) => format!("A search for “{TEST_QUERY}” found “{}”.", first.title),
            Err(error) => error.to_string(),
        };
        Ok(ModelTestResult { ok: found.is_ok(), detail, latency_ms: start.elapsed().as_millis() as u64 })
    }

    /// A query carries data out, so the service's host must pass the policies that a command's would.
    pub async fn run(
        &self,
        manager: &Client,
        request: SearchRequest,
    ) -> Result<Result<Vec<SearchHit>, String>, ApiError> {
        let (service, _) = self.in_force().await?;
        if service.provider != SearchProvider::Off {
            let route = format!("/internal/threads/{}/admissions", request.thread);
            let asked = AdmissionRequest { url: service.base_url.clone(), egress: request.egress };
            let admitted: Result<(), String> = manager.call(Method::POST, &route, Some(&asked)).await?;
            if let Err(refusal) = admitted {
                return Ok(Err(format!("Nothing was searched. The search service at {refusal}")));
            }
        }
        let found = self.searcher.search(&service, &request.query, request.max_results).await;
        Ok(found.map_err(|error| error.to_string()))
    }

    /// With whether an admin saved it.
    async fn in_force(&self) -> Result<(Service, bool), ApiError> {
        let Some(saved) = self.store.web_search().await.map_err(store_failure)? else {
            return Ok((self.configured.clone(), false));
        };
        let SaveSearch { provider, base_url, api_key: sealed, max_results } = saved;
        let (base_url, max_results) =
            (base_url.unwrap_or_default(), max_results.unwrap_or(self.configured.max_results));
        let place = Service { provider, base_url, api_key: None, max_results };
        // A key that another secret sealed counts as missing, and the page asks for it again.
        let api_key = sealed.and_then(|sealed| self.secret.unseal(&key_context(&place), &sealed.0)).map(ApiKey);
        Ok((self.with_configured_key(Service { api_key, ..place }), true))
    }

    /// Whoever may edit the settings must not be able to have the key sent somewhere else.
    async fn complete(&self, settings: SaveSearch) -> Result<Service, ApiError> {
        let keeps_key = settings.api_key.is_none();
        let mut service = Service::new(settings).map_err(ApiError::unprocessable)?;
        let (before, _) = self.in_force().await?;
        if keeps_key && service.is_same_place(&before) {
            service.api_key = before.api_key;
        }
        let service = self.with_configured_key(service);
        match service.fault() {
            Some(_) => Err(ApiError::unprocessable("Enter the API key. One is kept only for the same address.")),
            None => Ok(service),
        }
    }

    fn with_configured_key(&self, service: Service) -> Service {
        let configured = self.configured.api_key.clone().filter(|_| service.is_same_place(&self.configured));
        Service { api_key: service.api_key.or(configured), ..service }
    }

    /// The configured key is not copied, so that changing it in the environment goes on working.
    fn seal(&self, service: Service) -> SaveSearch {
        let is_configured = service.is_same_place(&self.configured) && service.api_key == self.configured.api_key;
        let own = service.api_key.as_ref().filter(|_| !is_configured);
        SaveSearch {
            api_key: own.map(|key| ApiKey(self.secret.seal(&key_context(&service), &key.0))),
            provider: service.provider,
            base_url: Some(service.base_url),
            max_results: Some(service.max_results),
        }
    }
}

/// Binds a sealed key to its address, so that editing the database cannot redirect it.
fn key_context(service: &Service) -> String {
    format!("search key\n{}", service.base_url)
}
