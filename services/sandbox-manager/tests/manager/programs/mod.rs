//! Program agents, from their folders to their calls.

mod calls;
mod examples;
mod loading;
mod wasm;

use std::path::PathBuf;

use axum::http::{Method, Request};
use brocket_protocol::id::{EntryId, UserId};
use brocket_protocol::program::{CallReply, CallRequest, Program, ProgramErrorKind, ProgramOutcome};
use brocket_service::CallError;
use brocket_skills::archive;
use brocket_skills::files::SkillFile;
use serde_json::Value;

use crate::rig::{Rig, Thread, key};

/// Runs the code in `params.code`, which answers by setting `result`.
const SCRIPTED: &str = r#"
import json, os, sys, time
request = json.loads(sys.stdin.readline())
params, context, result = request["params"], request["context"], None
def count():
    with open(context["cache_dir"] + "/count", "a") as file:
        file.write("x")
    return os.path.getsize(context["cache_dir"] + "/count")
def wait():
    while not os.path.exists(context["cache_dir"] + "/go"):
        time.sleep(0.01)
exec(params["code"])
print("chatter")
print(json.dumps({"result": result}))
"#;
const USER: UserId = UserId(uuid::Uuid::max());

fn manifest(runtime: &str, entry: &str, more: &str) -> String {
    format!("name: probe\nversion: 1.10\ndescription: A test's.\nruntime: {runtime}\nentry: {entry}\n{more}")
}

fn request(program: &str, params: Value) -> CallRequest {
    CallRequest {
        program: program.into(),
        params,
        results: Default::default(),
        files: Vec::new(),
        timeout_seconds: None,
        egress: None,
        repeat: false,
        threadless: false,
        user_id: USER,
        run_id: None,
        trace_id: "trace".into(),
        state: None,
    }
}

fn code(python: &str) -> CallRequest {
    request("probe", serde_json::json!({"code": python}))
}

#[track_caller]
fn result(outcome: ProgramOutcome) -> Value {
    assert_eq!(outcome.call.error, None, "{}", outcome.call.stderr);
    outcome.result
}

#[track_caller]
fn assert_fails(outcome: &ProgramOutcome, (kind, attempts): (ProgramErrorKind, u32), words: &str) {
    let error = outcome.call.error.as_ref().unwrap_or_else(|| panic!("It gave {}.", outcome.result));
    assert!(error.kind == kind && outcome.call.attempts == attempts && error.message.contains(words), "{outcome:?}");
}

impl Rig {
    async fn upload_zip(&self, zip: Vec<u8>) -> Result<Program, String> {
        let upload = Request::post("/internal/programs").body(zip.into()).unwrap();
        match self.client.expect_success(upload).await {
            Ok(reply) => Ok(self.client.read(reply.into_body()).await.unwrap()),
            Err(CallError::Refused(refusal)) if refusal.status.is_client_error() => Err(refusal.detail),
            Err(other) => panic!("{other}"),
        }
    }

    async fn upload_program(&self, files: &[(&str, &[u8])]) -> Result<Program, String> {
        let files: Vec<_> = files.iter().map(|(path, bytes)| SkillFile::new(*path, bytes.to_vec(), 0)).collect();
        self.upload_zip(archive::pack("folder", &files).unwrap()).await
    }

    async fn add_probe(&self, runtime: &str, (entry, source): (&str, &str), more: &str) -> Program {
        let manifest = manifest(runtime, entry, more);
        self.upload_program(&[("agent.yaml", manifest.as_bytes()), (entry, source.as_bytes())]).await.unwrap()
    }

    async fn add_scripted(&self, more: &str) -> Program {
        self.add_probe("python", ("main.py", SCRIPTED), more).await
    }

    async fn probe(&self, method: Method, rest: &str, body: Option<Value>) -> Program {
        self.client.call_unhurried(method, &format!("/internal/programs/probe{rest}"), body.as_ref()).await.unwrap()
    }

    async fn try_call(
        &self,
        thread: &Thread,
        key: EntryId,
        request: &CallRequest,
    ) -> Result<ProgramOutcome, CallError> {
        let route = format!("/internal/threads/{}/calls/{key}", thread.id);
        match self.client.call_unhurried(Method::PUT, &route, Some(request)).await? {
            CallReply::Ended { outcome, .. } => Ok(*outcome),
            other => panic!("{other:?}"),
        }
    }

    async fn call_in(&self, thread: &Thread, request: CallRequest) -> ProgramOutcome {
        self.try_call(thread, key(), &request).await.unwrap()
    }

    async fn call(&self, request: CallRequest) -> ProgramOutcome {
        self.call_in(&self.thread(), request).await
    }

    /// A failure that does not count towards a pause of later calls.
    async fn call_afresh(&self, request: CallRequest) -> ProgramOutcome {
        let outcome = self.call(request).await;
        self.probe(Method::POST, "/reload", None).await;
        outcome
    }

    fn in_cache(&self, name: &str) -> PathBuf {
        self.dir.path().join(format!("sandbox/programs/caches/probe/{USER}/{name}"))
    }

    fn counted(&self) -> u64 {
        self.in_cache("count").metadata().map_or(0, |file| file.len())
    }

    fn scratches(&self) -> usize {
        let threads = std::fs::read_dir(self.dir.path().join("sandbox/threads")).unwrap().flatten();
        threads.filter(|thread| thread.file_name().to_string_lossy().starts_with("program-")).count()
    }
}
