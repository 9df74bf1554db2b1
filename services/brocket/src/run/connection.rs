//! The server that a task runs on: one that was named, the one that holds the data folder, or else
//! one inside this process.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use brocket_protocol::gateway::Me;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::api::{Api, Failure};
use crate::cli::{Places, WhichServer};
use crate::config::{Config, FILE_NAME, WorkingFolder, variable};
use crate::data_dir::{DataDir, Sharing};
use crate::server::{Plan, Server};
use crate::terminal::note;

/// For a server that holds the data folder and is still starting or stopping.
const START_PATIENCE: Duration = Duration::from_secs(10);
const AWAY_PATIENCE: Duration = Duration::from_secs(60);

pub struct Connection {
    pub api: Api,
    /// `None` for a server that was named.
    places: Option<Places>,
    /// A lasting server that goes away is waited for. Taking its folder would keep it from restarting.
    may_take_over: bool,
    own: Option<Server>,
    away_since: Option<Instant>,
}

impl Connection {
    /// One that was named or that holds the data folder. It starts none.
    pub async fn running(args: &WhichServer) -> Result<Option<Self>> {
        if let Some(named) = Self::named(args)? { Ok(Some(named)) } else { Self::local(&args.places, false).await }
    }

    fn named(args: &WhichServer) -> Result<Option<Self>> {
        let Some(url) = args.url.clone().or_else(|| variable("BROCKET_URL")) else { return Ok(None) };
        let token = args.token.clone().or_else(|| variable("BROCKET_ADMIN_TOKEN"));
        let api =
            Api::new(&url, &token.context("That server needs a token. Set BROCKET_ADMIN_TOKEN, or give --token.")?)?;
        Ok(Some(Self { api, places: None, may_take_over: false, own: None, away_since: None }))
    }

    pub async fn open(args: &WhichServer) -> Result<Self> {
        if let Some(named) = Self::named(args)? {
            return Ok(named);
        }
        let deadline = Instant::now() + START_PATIENCE;
        while Instant::now() < deadline {
            if let Some(connection) = Self::local(&args.places, true).await? {
                return Ok(connection);
            }
            sleep(Duration::from_millis(50)).await;
        }
        bail!(
            "The data folder {} is in use, and no server answers for it. If Brocket runs as separate services, \
             give --url and --token.",
            DataDir::choose(&args.places)?.path().display()
        )
    }

    async fn local(places: &Places, may_take_over: bool) -> Result<Option<Self>> {
        let data_dir = DataDir::choose(places)?;
        let (address, own) = match data_dir.server() {
            Some(address) => (address, None),
            None if may_take_over => {
                let Some(lock) = data_dir.try_lock(Sharing::Alone)? else { return Ok(None) };
                let plan = Plan { only: None, host: "127.0.0.1", port: 0, passing: true };
                let server = Server::start(&load_config(places)?, lock, plan).await?;
                (server.address.clone(), Some(server))
            }
            None => return Ok(None),
        };
        let api = address.api()?;
        if own.is_none() {
            if api.get::<Me>("/api/auth/me").await.is_err() {
                return Ok(None);
            }
            note!("Using the server at {}, with its settings.", address.url);
        }
        Ok(Some(Self { api, places: Some(places.clone()), may_take_over: address.passing, own, away_since: None }))
    }

    /// Makes a request that is safe to repeat, through a restart of the server.
    pub async fn persist<T>(&mut self, mut attempt: impl AsyncFnMut(&Api) -> Result<T, Failure>) -> Result<T> {
        loop {
            let failure = match attempt(&self.api).await {
                Ok(answer) => {
                    self.away_since = None;
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            // A server that has restarted refuses the last one's token.
            if self.moved().await? {
                continue;
            }
            let Failure::Away(cause) = &failure else { return Err(failure.into()) };
            let since = *self.away_since.get_or_insert_with(|| {
                note!("{cause} Waiting for it.");
                Instant::now()
            });
            if since.elapsed() > AWAY_PATIENCE {
                return Err(failure.into());
            }
            sleep(Duration::from_millis(250)).await;
        }
    }

    /// Whether the data folder has another server by now, which is then the one in use.
    async fn moved(&mut self) -> Result<bool> {
        let Some(places) = self.places.as_ref().filter(|_| self.own.is_none()) else { return Ok(false) };
        if self.api.get::<Me>("/api/auth/me").await.is_ok() {
            return Ok(false);
        }
        let found = Self::local(places, self.may_take_over).await?;
        Ok(found.map(|found| *self = found).is_some())
    }

    pub async fn close(self) {
        let Some(server) = self.own else { return };
        // Another `brocket run` may be using this server. It takes its run over, sandbox and all.
        let busy = self.api.post::<u64>("/api/langgraph/threads/count", &json!({"status": "busy"})).await;
        if busy.is_ok_and(|busy| busy == 0) {
            server.end_sandboxes().await;
        }
        drop(self.api);
        server.stop().await;
    }
}

fn load_config(places: &Places) -> Result<Config> {
    let config = Config::load(places, WorkingFolder::Distrust)?;
    if config.file.is_none() && Path::new(FILE_NAME).exists() {
        note!("`brocket run` reads ./{FILE_NAME} only with --config {FILE_NAME}.");
    }
    for warning in &config.warnings {
        note!("warning: {warning}");
    }
    Ok(config)
}
