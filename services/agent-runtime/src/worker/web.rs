//! A run's searches, which the gateway makes, and its fetches, which the sandbox manager does.

use async_trait::async_trait;
use axum::http::Method;
use brocket_agent::host::{Halt, Web};
use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::web::{FetchRequest, FetchedPage, SearchHit, SearchRequest};
use brocket_service::Client;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sandbox::Remote;

impl Remote {
    /// Neither call changes anything, so a stopped run does not wait for the answer.
    async fn look_up<B: Serialize + Sync, R: DeserializeOwned>(
        &self,
        service: &Client,
        route: &str,
        body: &B,
    ) -> Result<Result<R, String>, Halt> {
        let asking = self.0.ask(service, (Method::POST, route), Some(body));
        let answer = self.0.hold.cancel.run_until_cancelled(asking).await.ok_or(Halt::Cancelled)??;
        Ok(answer.unwrap_or_else(|refusal| Err(refusal.detail)))
    }
}

#[async_trait]
impl Web for Remote {
    async fn search(
        &self,
        query: &str,
        max_results: Option<u32>,
        egress: &EgressPolicy,
    ) -> Result<Result<Vec<SearchHit>, String>, Halt> {
        let (thread, egress) = (self.thread().clone(), egress.clone());
        let request = SearchRequest { query: query.into(), max_results, thread, egress };
        self.look_up(&self.0.app.gateway, "/internal/search", &request).await
    }

    async fn fetch(&self, request: &FetchRequest) -> Result<Result<FetchedPage, String>, Halt> {
        self.look_up(&self.0.app.sandboxes, &self.route("/fetch"), request).await
    }
}
