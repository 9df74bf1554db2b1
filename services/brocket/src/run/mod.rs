//! `brocket run`: one task or workflow, from the files that go in to the files that come out.

mod approval;
pub mod connection;
mod progress;
pub mod results;
pub mod thread;

use std::io::{IsTerminal, Read};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use brocket_protocol::gateway::ModelList;
use brocket_protocol::message::Message;
use brocket_protocol::run::RunStatus;
use brocket_protocol::values::Values;
use serde_json::{Value, json};

use self::connection::Connection;
use self::progress::Progress;
use self::thread::Thread;
use crate::cli::{RunArgs, RunOptions};
use crate::logging;
use crate::signals::Signals;
use crate::terminal::{note, say};
use crate::workflow::job::{ReadyWorkflow, WorkflowJob};

const LONGEST_TASK_BYTES: u64 = 8 << 20;

enum Ending {
    Done,
    Failed(String),
    NeedsApproval,
    /// The agent has asked a question.
    NeedsAnswer,
    Stopped,
}

pub enum Job<W = WorkflowJob> {
    Task(String),
    Workflow(W),
}

pub async fn run(args: RunArgs) -> Result<ExitCode> {
    perform(&args.options, args.task.as_deref().map(read_task).transpose()?.map(Job::Task)).await
}

/// With no job, it picks the thread up where it stopped.
pub async fn perform(args: &RunOptions, job: Option<Job>) -> Result<ExitCode> {
    logging::start("error")?;
    for path in &args.files {
        thread::open_file(path).await?;
    }
    results::check_folder(&args.out)?;
    let mut connection = Connection::open(&args.server).await?;
    let mut signals = Signals::catch()?;
    let ending = work(&mut connection, args, job, &mut signals).await;
    signals.race(connection.close()).await;
    Ok(match ending? {
        Ending::Done => ExitCode::SUCCESS,
        Ending::Failed(cause) => bail!(cause),
        Ending::NeedsApproval | Ending::NeedsAnswer => ExitCode::from(3),
        Ending::Stopped => ExitCode::from(130),
    })
}

fn read_task(argument: &str) -> Result<String> {
    let mut task = argument.to_owned();
    if argument == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().take(LONGEST_TASK_BYTES + 1).read_to_end(&mut bytes).context("Cannot read the task")?;
        ensure!(bytes.len() as u64 <= LONGEST_TASK_BYTES, "The task is longer than 8 MiB. Attach data with --file.");
        task = crate::encoding::decode(&bytes);
    }
    ensure!(
        !task.trim().is_empty(),
        "The task is empty. Say what to do, as in: brocket run \"Summarise it\" --file data.csv"
    );
    Ok(task)
}

async fn work(
    connection: &mut Connection,
    args: &RunOptions,
    job: Option<Job>,
    signals: &mut Signals,
) -> Result<Ending> {
    let is_workflow = matches!(job, Some(Job::Workflow(_)));
    // A workflow of programs needs no model.
    if matches!(job, Some(Job::Task(_))) || (is_workflow && args.model.is_some()) {
        check_model(connection, args.model.as_deref()).await?;
    }
    let job = match job {
        Some(Job::Workflow(workflow)) => Some(Job::Workflow(workflow.check(&connection.api, args).await?)),
        Some(Job::Task(task)) => Some(Job::Task(task)),
        None => None,
    };
    let mut thread = Thread::open(connection, args.thread.clone()).await?;
    let first = match signals.race(prepare(&mut thread, args, job)).await {
        Some(Ok(first)) => first,
        unprepared => {
            signals.race(thread.discard_if_new()).await;
            return unprepared.transpose().map(|_| Ending::Stopped);
        }
    };
    let mut progress = Progress::new();
    let ending = signals.race(converse(&mut thread, args, first, &mut progress)).await;
    progress.pause();
    let wind_up = async {
        let ending = match ending {
            Some(ending) => ending?,
            None => {
                note!("Stopping the run. Press Ctrl-C again to leave at once.");
                thread.cancel().await?;
                Ending::Stopped
            }
        };
        hand_back(&mut thread, args, &ending, &progress).await?;
        Ok(ending)
    };
    let ending = signals.race(wind_up).await.unwrap_or(Ok(Ending::Stopped));
    match ending {
        Ok(Ending::NeedsApproval) => {
            note!("The run waits for approval. Answer with: brocket run --thread {}", thread.id)
        }
        Ok(Ending::NeedsAnswer) => note!("Answer the question with: brocket run --thread {} \"...\"", thread.id),
        _ if is_workflow => note!("Thread: {}", thread.id),
        _ => note!("To carry on: brocket run --thread {} \"...\"", thread.id),
    }
    ending
}

/// Asked first, so that a missing model costs no upload and leaves no empty thread.
async fn check_model(connection: &Connection, name: Option<&str>) -> Result<()> {
    let ModelList { models } = connection.api.get("/api/models").await?;
    ensure!(!models.is_empty(), brocket_gateway::NO_MODEL);
    let Some(model) = models.iter().find(|model| name.is_none_or(|name| model.name == name)) else {
        let names: Vec<&str> = models.iter().map(|model| model.name.as_str()).collect();
        bail!("There is no model named \"{}\". The models are: {}.", name.unwrap_or_default(), names.join(", "));
    };
    model.fault.clone().map_or(Ok(()), |fault| bail!(fault))
}

/// Uploads the files, and returns the request for the first run if one is needed.
async fn prepare(thread: &mut Thread<'_>, args: &RunOptions, job: Option<Job<ReadyWorkflow>>) -> Result<Option<Value>> {
    let mut files = Vec::new();
    for path in if let Some(Job::Workflow(workflow)) = &job { &workflow.files } else { &args.files } {
        let upload = thread.upload(path).await.with_context(|| format!("Cannot upload {}", path.display()))?;
        note!("Uploaded {}", upload.filename);
        let mut file = json!({"filename": upload.filename, "size": upload.size, "path": upload.virtual_path});
        if let Some(why) = upload.conversion_error {
            note!("warning: No text could be taken from it. {why}");
            file["conversion_error"] = why.into();
        }
        files.push(file);
    }
    Ok(job.map(|job| match job {
        Job::Task(task) => {
            let extra = if files.is_empty() { json!({}) } else { json!({"files": files}) };
            json!({"input": {"messages": [{"type": "human", "content": task, "additional_kwargs": extra}]}})
        }
        Job::Workflow(workflow) => {
            workflow.request(&files.iter().map(|file| file["path"].as_str().unwrap_or_default()).collect::<Vec<_>>())
        }
    }))
}

/// Follows one run after another: each approval ends a run, and its answer starts the next.
async fn converse(
    thread: &mut Thread<'_>,
    args: &RunOptions,
    first: Option<Value>,
    progress: &mut Progress,
) -> Result<Ending> {
    let mut run = match first {
        Some(request) => Some(thread.start(request, args.model.as_deref()).await?),
        None => thread.pick_up(args.model.as_deref()).await?,
    };
    loop {
        if let Some(run) = run {
            let ended = thread.follow(run, progress).await?;
            progress.pause();
            match (ended.status, ended.error) {
                (RunStatus::Success, _) => {}
                (_, Some(error)) => return Ok(Ending::Failed(error.message)),
                (_, None) => return Ok(Ending::Failed("The run was stopped from elsewhere.".into())),
            }
        }
        let state = thread.state().await?;
        let Some(interrupt) = state.interrupts.into_iter().next() else {
            return Ok(if question(&state.values).is_some() { Ending::NeedsAnswer } else { Ending::Done });
        };
        let Some(decisions) = approval::ask(&interrupt.value, args.yes).await else { return Ok(Ending::NeedsApproval) };
        // Under its id, so that it answers no later question if this one was settled elsewhere meanwhile.
        let request = json!({"command": {"resume": {interrupt.id: {"decisions": decisions}}}});
        run = Some(thread.start(request, args.model.as_deref()).await?);
    }
}

/// The result of `ask_clarification`, if the turn ended with one.
fn question(values: &Values) -> Option<&Arc<Message>> {
    let mut results = values.messages.iter().rev().take_while(|message| matches!(***message, Message::Tool(_)));
    results.find(|message| {
        matches!(&***message, Message::Tool(result) if result.artifact.as_ref().is_some_and(|it| it["question"].is_string()))
    })
}

/// Whatever the ending, the files that were made are saved.
async fn hand_back(thread: &mut Thread<'_>, args: &RunOptions, ending: &Ending, progress: &Progress) -> Result<()> {
    let values = thread.state().await?.values;
    let answer = values.messages.last().filter(|message| matches!(***message, Message::Ai(_)));
    if let (Ending::Done | Ending::NeedsAnswer, Some(answer)) = (ending, answer.or(question(&values)))
        && !progress.has_shown(answer.id())
    {
        let text = answer.body().content.text();
        let text = if std::io::stdout().is_terminal() { crate::terminal::printable(&text) } else { text.into_owned() };
        say!("{}", text.trim_end());
    }
    // A workflow's turn ends with its call's result, and no answer.
    if let (Ending::Done, None, Some(outputs)) = (ending, answer, &values.outputs) {
        let text = format!("{:#}", json!(outputs));
        say!("{}", if std::io::stdout().is_terminal() { crate::terminal::printable(&text) } else { text });
    }
    results::save_all(thread, &values.artifacts, &args.out).await
}
