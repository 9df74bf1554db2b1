//! The web, as far as the network policies let a run reach it.

use async_trait::async_trait;
use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::web::{FetchRequest, FetchedPage, SearchHit};

use super::Halt;

/// Both calls can be repeated. An inner error is for the model.
#[async_trait]
pub trait Web: Send + Sync {
    async fn search(
        &self,
        query: &str,
        max_results: Option<u32>,
        egress: &EgressPolicy,
    ) -> Result<Result<Vec<SearchHit>, String>, Halt>;

    async fn fetch(&self, request: &FetchRequest) -> Result<Result<FetchedPage, String>, Halt>;
}
