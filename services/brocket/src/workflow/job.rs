//! What `brocket workflow run` does before its run starts. From there on it is a run like any other.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use brocket_protocol::Object;
use brocket_protocol::workflow::WorkflowFile;
use brocket_workflow::Workflow;
use serde_json::{Value, json};

use super::inputs::{self, Given};
use super::source;
use crate::api::Api;
use crate::cli::RunOptions;
use crate::run::thread::open_file;

pub struct WorkflowJob {
    source: Source,
    given: Vec<Given>,
}

enum Source {
    File(Workflow),
    Saved(String),
}

/// A job whose inputs have been checked.
pub struct ReadyWorkflow {
    /// To upload.
    pub files: Vec<PathBuf>,
    workflow: Workflow,
    /// The name, or the definition.
    called: Value,
    /// With files as their paths on this machine.
    inputs: Object,
}

impl WorkflowJob {
    pub fn read(workflow: &str, inputs: &[String]) -> Result<Self> {
        let path = Path::new(workflow);
        let is_file = workflow == "-" || workflow.contains(['.', '/']) || path.is_file();
        let source = if is_file { Source::File(source::read(path)?.1) } else { Source::Saved(workflow.into()) };
        Ok(Self { source, given: inputs.iter().map(|argument| Given::read(argument)).collect::<Result<_>>()? })
    }

    /// Comes first, so that a wrong input costs no upload and leaves no empty thread.
    pub async fn check(self, api: &Api, options: &RunOptions) -> Result<ReadyWorkflow> {
        let (called, workflow) = match self.source {
            Source::File(workflow) => (workflow.definition().clone(), workflow),
            Source::Saved(name) => {
                let saved: WorkflowFile = api.get(&source::path_of(&name)).await?;
                (name.into(), Workflow::from_value(&saved.definition)?)
            }
        };
        let (mut inputs, mut files) = (inputs::gather(&workflow, &self.given), options.files.clone());
        for named in file_names(&workflow, &mut inputs) {
            let path = PathBuf::from(&*named);
            let is_it = |file: &&PathBuf| **file == path || file.file_name() == Some(path.as_os_str());
            if let Some(file) = files.iter().find(|file| **file == path).or_else(|| files.iter().find(is_it)) {
                *named = file.display().to_string();
            } else if options.thread.is_none() || path.exists() {
                open_file(&path).await?;
                files.push(path);
            }
        }
        match workflow.bind(inputs.clone(), files.iter().map(|file| file.display().to_string()).collect()) {
            // So a file input that was left out takes the new file, whatever else the thread holds.
            Ok(bound) => inputs.clone_from(bound.inputs()),
            // Only the server knows what an older thread holds.
            Err(_) if options.thread.is_some() => {}
            Err(faults) => bail!("{faults}\nGive an input with --input NAME=VALUE."),
        }
        Ok(ReadyWorkflow { files, workflow, called, inputs })
    }
}

impl ReadyWorkflow {
    /// `uploads` has the sandbox path of each of `files`.
    pub fn request(mut self, uploads: &[&str]) -> Value {
        for named in file_names(&self.workflow, &mut self.inputs) {
            if let Some(at) = self.files.iter().position(|file| file.display().to_string() == *named) {
                uploads[at].clone_into(named);
            }
        }
        json!({"assistant_id": "workflow", "input": {"workflow": self.called, "inputs": self.inputs}})
    }
}

fn file_names<'a>(workflow: &Workflow, inputs: &'a mut Object) -> Vec<&'a mut String> {
    let takes_files = |name: &str| workflow.inputs().iter().any(|(it, input)| it == name && input.kind.is_upload());
    let values = inputs.iter_mut().filter(|(name, _)| takes_files(name)).flat_map(|(_, value)| match value {
        Value::Array(items) => items.as_mut_slice(),
        one => std::slice::from_mut(one),
    });
    values.filter_map(|value| if let Value::String(name) = value { Some(name) } else { None }).collect()
}
