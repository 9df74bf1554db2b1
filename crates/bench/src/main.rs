//! Measures a server from outside, checks every answer, and prints one table. docs/performance.md has the method.
//!
//! It knows the product only as a client does, and is no part of a release.

mod capacity;
mod client;
mod graphs;
mod memory;
mod meter;
mod model;
mod programs;
mod recovery;
mod runs;
mod scale;
mod script;
mod server;
mod soak;
mod state;
mod table;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::client::Client;
use crate::model::Model;
use crate::runs::Workload;
use crate::server::{Server, Shape};
use crate::table::Table;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures the `brocket` that lies beside this program, or the one in BROCKET_BIN.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[arg(default_values = ["runs", "graphs", "programs", "state", "recovery"])]
    sections: Vec<Section>,
    /// Leave the other shape out
    #[arg(long)]
    only: Option<Shape>,
    /// Of the section `runs` [default: all]
    #[arg(long = "workload", value_delimiter = ',')]
    workloads: Vec<Workload>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// First token, steps, runs, streams, storage and the start
    Runs,
    /// Task graphs and workflows
    Graphs,
    /// Program agents
    Programs,
    /// Writers of shared state
    State,
    /// The pause after a kill
    Recovery,
    /// What local embeddings add to runs; downloads a model
    Embeddings,
    /// The most open runs in 1 GB
    Capacity,
    /// Ten times the usual turns, threads and upload
    Scale,
    /// Recall on the conversations in BROCKET_BENCH_LOCOMO; downloads a model
    Recall,
    /// The same with the cross-encoder
    Rerank,
    /// Searches of 100,000 messages made from those conversations
    Search,
}

#[derive(Subcommand)]
enum Command {
    /// Put the workloads of `runs` on any LangGraph-API server on this machine, whose model is the scripted one
    Aim {
        /// What /threads hangs under
        #[arg(long)]
        url: String,
        #[arg(long)]
        token: Option<String>,
        #[arg(long, default_value = "agent")]
        assistant: String,
        /// A process to count with its descendants; repeat it for the database
        #[arg(long = "pid")]
        pids: Vec<u32>,
        /// Where the server stores its threads, for `grow`
        #[arg(long)]
        folder: Option<PathBuf>,
        #[command(flatten)]
        size: runs::Size,
        /// [default: all]
        workloads: Vec<Workload>,
    },
    /// Serve the scripted model on 127.0.0.1 until stopped
    Model {
        #[arg(long, default_value_t = 18001)]
        port: u16,
    },
    /// A mixed load with kills, model faults and stalled listeners, on both shapes at once
    Soak {
        #[arg(long, default_value_t = 20)]
        minutes: u64,
    },
}

// One thread, since the server needs the cores.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let cli = Cli::parse();
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.map(|most| most.min(1 << 20)), ..limit })?;
    let table = Table::default();
    let outcome = perform(cli, &table).await;
    print!("{table}");
    outcome
}

async fn perform(cli: Cli, table: &Table) -> Result<()> {
    let or_all = |picked: Vec<Workload>| if picked.is_empty() { Workload::value_variants().to_vec() } else { picked };
    match cli.command {
        Some(Command::Model { port }) => {
            let model = Model::start(port)?;
            println!("listening on {}", model.address);
            std::future::pending().await
        }
        Some(Command::Aim { url, token, assistant, pids, folder, size, workloads }) => {
            let server = Server::foreign(Client::new(&url, token.as_deref(), &assistant)?, pids, folder);
            for workload in or_all(workloads).into_iter().filter(|workload| *workload != Workload::Start) {
                runs::put_on(&server, workload, size, table.column("Result")).await?;
            }
            Ok(())
        }
        Some(Command::Soak { minutes }) => soak::run(Duration::from_mins(minutes), table).await,
        None => {
            let (shapes, workloads) = (cli.only.map_or(Shape::BOTH.to_vec(), |it| vec![it]), or_all(cli.workloads));
            for section in cli.sections {
                for shape in &shapes {
                    measure(section, *shape, &workloads, table).await?;
                }
            }
            Ok(())
        }
    }
}

async fn measure(section: Section, shape: Shape, workloads: &[Workload], table: &Table) -> Result<()> {
    let column = table.column(shape.name());
    match (section, shape) {
        (Section::Runs, _) => runs::measure(shape, workloads, column).await?,
        (Section::Graphs, _) => graphs::measure(shape, column).await,
        (Section::State, _) => state::measure(shape, column).await,
        (Section::Recovery, _) => recovery::measure(shape, column).await,
        (Section::Scale, _) => scale::measure(shape, column).await?,
        (Section::Recall, _) => memory::recall(shape, false, column).await?,
        (Section::Rerank, _) => memory::recall(shape, true, column).await?,
        (Section::Programs, Shape::One) => programs::measure(column).await,
        (Section::Embeddings, Shape::One) => runs::with_embeddings(column).await?,
        (Section::Capacity, Shape::One) => capacity::measure(column).await?,
        (Section::Search, Shape::One) => memory::search_many(column).await?,
        (Section::Programs | Section::Embeddings | Section::Capacity | Section::Search, Shape::Services) => {}
    }
    Ok(())
}
