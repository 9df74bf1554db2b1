//! The server that is measured: Brocket in either shape, or one that somebody else has started.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use brocket_testkit::{Postgres, Process, Setup, Stack};
use clap::ValueEnum;
use sqlx::{Connection, PgConnection, SqliteConnection};

use crate::client::Client;
use crate::meter::{self, Family};
use crate::model::Model;

/// For what a server does just after a stream has closed.
const AFTERMATH: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Shape {
    /// One process, on SQLite
    One,
    /// Three services, on Postgres
    Services,
}

impl Shape {
    pub const BOTH: [Self; 2] = [Self::One, Self::Services];

    pub fn name(self) -> &'static str {
        match self {
            Self::One => "One process, SQLite",
            Self::Services => "Services, Postgres",
        }
    }

    /// With the database that it needs, which flushes its commits as a real one does.
    pub fn setup(self, runtimes: usize) -> (Setup, Option<Database>) {
        let setup = Setup::new(std::env::current_exe().unwrap_or_default().with_file_name("brocket"));
        if self == Self::One {
            return (setup, None);
        }
        let server = Postgres::durable();
        let url = server.create_database();
        (setup.services(runtimes).env("BROCKET_DATABASE_URL", &url), Some(Database { server, url }))
    }
}

pub struct Database {
    server: Postgres,
    url: String,
}

pub struct Server {
    pub client: Client,
    foreign_pids: Vec<u32>,
    foreign_folder: Option<PathBuf>,
    own: Option<Own>,
}

struct Own {
    stack: Stack,
    database: Option<Database>,
    model: Model,
}

impl Server {
    pub fn foreign(client: Client, pids: Vec<u32>, folder: Option<PathBuf>) -> Self {
        Self { client, foreign_pids: pids, foreign_folder: folder, own: None }
    }

    /// With the default settings, but for embeddings.
    pub async fn start(shape: Shape) -> Result<Self> {
        let server = Self::prepare(shape.setup(1), "").await?;
        server.stack()?.start().await;
        Ok(server)
    }

    /// Not yet started. `config` has sections of config.yaml.
    pub async fn prepare((setup, database): (Setup, Option<Database>), config: &str) -> Result<Self> {
        let model = Model::start(0)?;
        let setup = setup.as_shipped().env("OPENAI_BASE_URL", format!("http://{}/v1", model.address));
        let stack = setup.config(config).prepare().await;
        let client = Client::new(&format!("{}/api/langgraph", stack.runtime(0).url()), Some(stack.token()), "agent")?;
        Ok(Self { client, foreign_pids: Vec::new(), foreign_folder: None, own: Some(Own { stack, database, model }) })
    }

    pub fn stack(&self) -> Result<&Stack> {
        Ok(&self.own.as_ref().context("this needs a server that the benchmark has started")?.stack)
    }

    pub fn release_replies(&self) {
        self.own.iter().for_each(|own| own.model.release());
    }

    /// Without the database's.
    pub fn pids(&self) -> Vec<u32> {
        match &self.own {
            Some(own) => own.stack.processes().iter().filter_map(Process::pid).collect(),
            None => self.foreign_pids.iter().take(1).copied().collect(),
        }
    }

    /// So far, of the server, its sandboxes and the database. It ends the sandboxes, so their whole life counts.
    pub async fn cpu(&self) -> Duration {
        tokio::time::sleep(AFTERMATH).await;
        let Some(Own { stack, database, .. }) = &self.own else { return Family::of(&self.foreign_pids).cpu() };
        if stack.kill_sandboxes() > 0 {
            tokio::time::sleep(AFTERMATH).await;
        }
        Family::of(&[self.pids(), database.iter().map(|database| database.server.pid()).collect()].concat()).cpu()
    }

    /// The threads' files and snapshots, and the database's pages. Its log is left out, which is reused and does not grow.
    /// For a foreign server, the files in its folder, if that was named.
    pub async fn stored_bytes(&self) -> Result<Option<u64>> {
        let Some(Own { stack, database, .. }) = &self.own else {
            return Ok(self.foreign_folder.as_deref().map(meter::folder_bytes));
        };
        let pages: i64 = match database {
            Some(Database { url, .. }) => {
                let size = sqlx::query_scalar("SELECT pg_database_size(current_database())");
                size.fetch_one(&mut PgConnection::connect(url).await?).await?
            }
            None => {
                let url = format!("sqlite://{}?mode=ro", stack.data_dir().join("brocket.db").display());
                let size = sqlx::query_scalar(
                    "SELECT (page_count - freelist_count) * page_size
                     FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
                );
                size.fetch_one(&mut SqliteConnection::connect(&url).await?).await?
            }
        };
        Ok(Some(pages as u64 + meter::folder_bytes(&stack.data_dir().join("sandbox"))))
    }
}
