//! `brocket agent run`.

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brocket_protocol::id::EntryId;
use brocket_protocol::program::{Program, ProgramOutcome, ProgramStatus};
use brocket_service::MAX_JSON_BYTES;
use indicatif::HumanBytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::args::CallArgs;
use crate::encoding::decode;
use crate::run::connection::Connection;
use crate::run::results;
use crate::run::thread::{Thread, open_file};
use crate::signals::Signals;
use crate::terminal::{note, say};

const STOPPED: u8 = 130;

pub async fn run(args: &CallArgs) -> Result<ExitCode> {
    for path in &args.files {
        open_file(path).await?;
    }
    results::check_folder(&args.out)?;
    let mut connection = Connection::open(&args.server).await?;
    let mut signals = Signals::catch()?;
    let ended = work(&mut connection, args, &mut signals).await;
    signals.race(connection.close()).await;
    ended
}

async fn work(connection: &mut Connection, args: &CallArgs, signals: &mut Signals) -> Result<ExitCode> {
    let route = format!("/api/programs/{}", utf8_percent_encode(&args.name, NON_ALPHANUMERIC));
    let Some(program) = signals.race(loaded(connection, &route)).await.transpose()? else { return Ok(STOPPED.into()) };
    let input = input(&args.inputs, &program.manifest.and_then(|it| it.input_schema).unwrap_or_default())?;
    let mut thread = Thread::open(connection, args.thread.clone()).await?;
    let called = signals.race(call(&mut thread, args, &route, input)).await;
    if let Some(Ok(files)) = &called {
        // If this fails, the thread is kept, and has them.
        results::save_all(&mut thread, files, &args.out).await?;
    }
    signals.race(thread.discard_if_new()).await;
    Ok(called.transpose()?.map_or(STOPPED.into(), |_| ExitCode::SUCCESS))
}

/// An author who has just edited the program means the new version, or wants to know why it is not in use.
async fn loaded(connection: &Connection, route: &str) -> Result<Program> {
    loop {
        match connection.api.get(route).await? {
            Program { status: ProgramStatus::Loading, .. } => tokio::time::sleep(Duration::from_millis(50)).await,
            program => {
                if let (Some(problem), Some(_)) = (&program.problem, &program.manifest) {
                    note!("warning: this is an earlier version, since the folder did not load. {problem}");
                }
                return Ok(program);
            }
        }
    }
}

/// Returns the paths of its files.
async fn call(thread: &mut Thread<'_>, args: &CallArgs, route: &str, mut input: Value) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for path in &args.files {
        let uploaded = thread.upload(path).await?.virtual_path;
        // A field that names the file as it was typed means the upload.
        let fields = input.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
        fields.filter(|field| field.as_str() == path.to_str()).for_each(|field| *field = uploaded.as_str().into());
        files.push(uploaded);
    }
    // With its id, the request is safe to repeat.
    let request = json!({"input": input, "thread_id": thread.id, "files": files, "request_id": EntryId::at(0)});
    let ProgramOutcome { result, files, call, .. } = thread.post(&format!("{route}/calls"), &request).await?;
    let is_quoted = call.error.as_ref().is_some_and(|error| error.message.contains(call.stderr.trim()));
    if !is_quoted && !call.stderr.trim().is_empty() {
        note!("{}", call.stderr.trim_end());
    }
    if let Some(error) = call.error {
        bail!(error.message);
    }
    say!("{result:#}");
    note!("It took {:.0} ms and {} of memory.", call.duration_ms, HumanBytes(call.peak_memory_bytes));
    Ok(files)
}

fn input(arguments: &[String], schema: &Value) -> Result<Value> {
    let mut whole = json!({});
    for argument in arguments {
        let pair = argument.split_once('=').filter(|_| !argument.trim_start().starts_with(['{', '[', '"', '@']));
        let part = match pair {
            // A postcode is text if the schema says so.
            Some((name, text)) if schema["properties"][name]["type"] == "string" => json!({name: text}),
            Some((name, text)) => json!({name: serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))}),
            None => serde_json::from_str(&text_of(argument)?).context("--input is neither JSON nor NAME=VALUE")?,
        };
        match (&mut whole, part) {
            (Value::Object(whole), Value::Object(part)) => whole.extend(part),
            (whole, part) if arguments.len() == 1 => *whole = part,
            _ => bail!("An --input that is no object cannot go with another."),
        }
    }
    Ok(whole)
}

fn text_of(argument: &str) -> Result<String> {
    let source: Box<dyn Read> = match argument.strip_prefix('@') {
        Some(path) => Box::new(std::fs::File::open(path).with_context(|| format!("Cannot read {path}"))?),
        None if argument == "-" => Box::new(std::io::stdin()),
        None => return Ok(argument.to_owned()),
    };
    let mut bytes = Vec::new();
    source.take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut bytes).context("Cannot read the input")?;
    ensure!(
        bytes.len() <= MAX_JSON_BYTES,
        "The input is too large: over {} MiB. Pass data with --file.",
        MAX_JSON_BYTES >> 20
    );
    Ok(decode(&bytes))
}
