//! `brocket memory reindex`

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use brocket_gateway::{Meaning, Models};
use brocket_protocol::memory::meaning::MeaningStatus;
use indicatif::ProgressBar;
use serde_json::json;

use crate::api::Api;
use crate::cli::Places;
use crate::link::{running_server, used_store};
use crate::terminal::say;

const ROUTE: &str = "/api/memory/index";
const GOES_ON: &str = "No memory is lost, and a running server goes on with the rest.";
/// Looks in a row that find a problem and no progress.
const PATIENCE: u32 = 40;

pub async fn run(places: &Places) -> Result<()> {
    let start = match running_server(places)? {
        Some(server) => through(&server.api()?).await?,
        None => alone(places).await?,
    };
    say!("Memories indexed with {}: {}.", start.embeddings.unwrap_or_default(), start.pending);
    Ok(())
}

async fn through(api: &Api) -> Result<MeaningStatus> {
    let start: MeaningStatus = api.post(ROUTE, &json!({})).await?;
    let (bar, mut left, mut stuck) = (ProgressBar::new(start.pending), start.pending, 0);
    while left > 0 {
        tokio::time::sleep(Duration::from_millis(250)).await;
        let now: MeaningStatus = api.get(ROUTE).await?;
        match now.problem.filter(|_| now.pending >= left) {
            Some(problem) if stuck == PATIENCE => bail!("{problem} {GOES_ON}"),
            Some(_) => stuck += 1,
            None => stuck = 0,
        }
        left = now.pending;
        bar.set_position(start.pending.saturating_sub(left));
    }
    bar.finish_and_clear();
    Ok(start)
}

async fn alone(places: &Places) -> Result<MeaningStatus> {
    let (config, store) = used_store(places).await?;
    let models = Models::new(store.clone(), config.secret()?, config.gateway.models.clone(), None);
    let meaning = Meaning::new(store, Arc::new(models), &config.gateway.meaning);
    meaning.start_over().await.map_err(anyhow::Error::msg)?;
    let start = meaning.status_of(None).await?;
    let bar = ProgressBar::new(start.pending);
    while meaning.index_some().await.map_err(|problem| anyhow!("{problem} {GOES_ON}"))? {
        if !bar.is_hidden() {
            bar.set_position(start.pending.saturating_sub(meaning.status_of(None).await?.pending));
        }
    }
    bar.finish_and_clear();
    Ok(start)
}
