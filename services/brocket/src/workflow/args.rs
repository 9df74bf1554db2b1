//! The subcommands of `brocket workflow`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::cli::{RunOptions, WhichServer};

#[derive(Subcommand)]
pub enum WorkflowCommand {
    /// Run a workflow, print its outputs and save its files
    Run {
        /// A YAML or JSON file, or the name of a saved workflow or a template
        #[arg(value_name = "FILE|NAME")]
        workflow: String,
        /// One input, a JSON object of them, or @FILE with such an object; repeat it for more
        #[arg(short, long = "input", value_name = "NAME=VALUE")]
        inputs: Vec<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Check a file; with a server running, its agents too
    Validate {
        /// `-` is standard input
        file: PathBuf,
        #[command(flatten)]
        server: WhichServer,
    },
    /// Have the model write a workflow, and check it
    Generate(GenerateArgs),
    /// Keep a file under a name, in place of any workflow that has it
    Save {
        name: String,
        /// `-` is standard input
        file: PathBuf,
        #[command(flatten)]
        server: WhichServer,
    },
    /// List the saved workflows and the templates
    List(WhichServer),
    /// Print a saved workflow or a template
    Show {
        name: String,
        #[command(flatten)]
        server: WhichServer,
    },
    /// Print the format's JSON Schema
    Schema,
}

#[derive(Args)]
pub struct GenerateArgs {
    /// What the workflow should do
    pub description: String,
    /// A new file to write it to [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// A configured model's name [default: the first]
    #[arg(short, long)]
    pub model: Option<String>,
    #[command(flatten)]
    pub server: WhichServer,
}
