//! A run's use of memory, which the gateway keeps.

use std::time::Duration;

use async_trait::async_trait;
use axum::http::Method;
use brocket_agent::host::{Halt, Memory};
use brocket_protocol::recall::{Asker, FactChange, FactRequest, Findings, Lookup, RecallRequest, Recollection};

use super::journal::Writer;

/// The first token waits for the recall, so past this the run goes on without.
const RECALL_LIMIT: Duration = Duration::from_secs(3);

pub(super) struct Remembered {
    pub writer: Writer,
    pub asker: Asker,
}

#[async_trait]
impl Memory for Remembered {
    async fn recall(&self, query: String, tokens: u32) -> Vec<Recollection> {
        let request = RecallRequest { asker: self.asker.clone(), query, tokens };
        let call = self.writer.app.gateway.call(Method::POST, "/internal/memory/recall", Some(&request));
        let cause = match self.writer.hold.cancel.run_until_cancelled(tokio::time::timeout(RECALL_LIMIT, call)).await {
            Some(Ok(Ok(memories))) => return memories,
            None => return Vec::new(),
            Some(Ok(Err(error))) => error.to_string(),
            Some(Err(_)) => format!("no answer within {} seconds", RECALL_LIMIT.as_secs()),
        };
        tracing::warn!(cause, "the run goes on with nothing recalled");
        metrics::counter!("brocket_recall_failures_total").increment(1);
        Vec::new()
    }

    async fn search(&self, query: String, limit: u32) -> Result<Result<Findings, String>, Halt> {
        let (writer, request) = (&self.writer, Lookup { asker: self.asker.clone(), query, limit });
        let answer = writer.ask(&writer.app.gateway, (Method::POST, "/internal/memory/search"), Some(&request)).await?;
        Ok(answer.map_err(|refusal| refusal.detail))
    }

    async fn change(&self, change: FactChange, witness: Option<String>) -> Result<Result<String, String>, Halt> {
        let (writer, request) = (&self.writer, FactRequest { asker: self.asker.clone(), change, witness });
        writer.confirm().await?;
        let answer = writer.ask(&writer.app.gateway, (Method::POST, "/internal/memory/facts"), Some(&request)).await?;
        Ok(answer.map_err(|refusal| refusal.detail))
    }
}
