//! A manager on a port of its own, and a client of one of its threads.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, BodyDataStream, to_bytes};
use axum::http::{HeaderMap, Method, Request, StatusCode};
use brocket_guest::wire;
use brocket_protocol::egress::{EgressMode, EgressPolicy};
use brocket_protocol::files::StoredFile;
use brocket_protocol::id::{EntryId, SnapshotId, ThreadId};
use brocket_protocol::sandbox::{JobEvent, JobOutcome, JobRequest, Operation, Snapshot, SnapshotRequest};
use brocket_sandbox_manager::{Backend, EgressSettings, Manager, Parts, Settings};
use brocket_service::{Client, Secret, Service, serve};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::engine;

/// A data folder of mode 0700 that ends its sandboxes when it goes.
pub struct DataDir(TempDir);

impl DataDir {
    pub fn new() -> Arc<Self> {
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        Arc::new(Self(tempfile::Builder::new().permissions(permissions).tempdir().unwrap()))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        for thread in std::fs::read_dir(self.path().join("sandbox/threads")).into_iter().flatten().flatten() {
            stop_guest(&thread.path());
        }
        if engine::is_docker() {
            engine::clear(self.path());
        }
    }
}

fn connect(thread: &Path) -> std::io::Result<UnixStream> {
    let folder = std::fs::File::open(thread)?;
    UnixStream::connect(format!("/proc/self/fd/{}/socket", std::os::fd::AsRawFd::as_raw_fd(&folder)))
}

fn stop_guest(thread: &Path) {
    if let Ok(mut socket) = connect(thread) {
        let mut frame = Vec::new();
        wire::encode(&<wire::Request>::Stop, &mut frame);
        let _ = socket.write_all(&frame).and_then(|()| socket.read_to_end(&mut frame));
    }
}

#[test]
#[ignore = "the manager starts it, to convert a document"]
fn converter() {
    brocket_documents::serve_one();
}

pub struct Rig {
    pub dir: Arc<DataDir>,
    pub manager: Manager,
    pub url: url::Url,
    settings: Settings,
    pub client: Client,
    stop: CancellationToken,
}

pub fn settings() -> Settings {
    let settings = Settings {
        backend: Backend::Process,
        idle_seconds: 120,
        grace_seconds: 120,
        python_dir: Some("/nonexistent".into()),
        // No test may reach the outside by accident.
        egress: EgressSettings { mode: EgressMode::None, ..EgressSettings::default() },
        ..Settings::default()
    };
    if engine::is_docker() { engine::on_docker(settings) } else { settings }
}

impl Rig {
    pub async fn new() -> Self {
        Self::with(settings()).await
    }

    pub async fn with(settings: Settings) -> Self {
        Self::open(DataDir::new(), settings).await
    }

    pub async fn open(dir: Arc<DataDir>, settings: Settings) -> Self {
        let secret = Secret::new(b"test");
        let converter_arguments = &["--ignored", "--exact", "rig::converter"];
        let parts = Parts {
            settings: settings.clone(),
            data_dir: dir.path().to_owned(),
            secret: secret.clone(),
            converter_arguments,
        };
        let manager = brocket_sandbox_manager::start(parts).await.unwrap();
        let (listener, stop) = (serve::bind("127.0.0.1", 0).await.unwrap(), CancellationToken::new());
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(serve::serve(listener, manager.router(), stop.clone(), Duration::ZERO));
        let client = Client::http(Service::SandboxManager, &secret, &url).unwrap();
        let rig = Self { dir, manager, url, settings, client, stop };
        rig.until_warm().await;
        rig
    }

    /// On Docker a test's first thread thus gets a warm container, and the next ones mostly do not.
    pub async fn until_warm(&self) {
        let wanted = if self.settings.uses_docker() { self.settings.warm } else { 0 };
        eventually("the warm containers are ready", || self.manager.warm_sandboxes() == wanted).await;
    }

    pub async fn shutdown(&self) {
        self.manager.shutdown().await;
        self.stop.cancel();
    }

    pub async fn restart(self) -> Self {
        self.shutdown().await;
        Self::open(self.dir, self.settings).await
    }

    pub fn thread(&self) -> Thread {
        self.same(&ThreadId::random())
    }

    pub fn same(&self, id: &ThreadId) -> Thread {
        let folder = self.dir.path().join("sandbox/threads").join(id.as_str());
        Thread { id: id.clone(), client: self.client.clone(), folder, egress: None, user: None, _dir: self.dir.clone() }
    }

    /// The size of each stored object.
    pub fn objects(&self) -> Vec<u64> {
        let list = |folder: PathBuf| std::fs::read_dir(folder).unwrap().flatten();
        let files = list(self.dir.path().join("sandbox/objects")).flat_map(|shelf| list(shelf.path()));
        files.filter_map(|file| Some(file.metadata().ok()?.len())).collect()
    }
}

#[derive(Clone)]
pub struct Thread {
    pub id: ThreadId,
    pub folder: PathBuf,
    /// The run's policy, for each job.
    /// Whose skills its sandbox shows.
    pub user: Option<brocket_protocol::id::UserId>,
    pub egress: Option<EgressPolicy>,
    client: Client,
    _dir: Arc<DataDir>,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert!(self.status.is_success(), "{}: {}", self.status, self.text());
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Thread {
    pub async fn send(&self, method: Method, path: &str, headers: &[(&str, &str)], body: Body) -> Answer {
        let request = Request::builder().method(method).uri(format!("/internal/threads/{}{path}", self.id));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, body) = self.client.send(request.body(body).unwrap()).await.unwrap().into_parts();
        Answer { status: head.status, headers: head.headers, body: to_bytes(body, usize::MAX).await.unwrap().into() }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send(Method::GET, path, &[], Body::empty()).await
    }

    pub async fn delete(&self, path: &str) -> StatusCode {
        self.send(Method::DELETE, path, &[], Body::empty()).await.status
    }

    pub async fn post(&self, path: &str, body: &impl serde::Serialize) -> Answer {
        self.send(Method::POST, path, &[], serde_json::to_vec(body).unwrap().into()).await
    }

    pub async fn try_upload(&self, name: &str, content: impl Into<Body>) -> Answer {
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        self.send(Method::POST, &format!("/uploads?name={name}"), &[], content.into()).await
    }

    pub async fn upload(&self, name: &str, content: impl Into<Body>) -> StoredFile {
        self.try_upload(name, content).await.json()
    }

    pub async fn snapshot_since(&self, since: Option<&SnapshotId>) -> Snapshot {
        self.post("/snapshots", &SnapshotRequest { since: since.cloned() }).await.json()
    }

    pub async fn snapshot(&self) -> SnapshotId {
        self.snapshot_since(None).await.id.unwrap()
    }

    pub async fn open(&self, key: EntryId, operation: Operation, offset: u64, repeat: bool) -> Job {
        let path = format!("/internal/threads/{}/jobs/{key}", self.id);
        let body = self
            .client
            .open(
                Method::PUT,
                &path,
                Some(&JobRequest { operation, offset, repeat, egress: self.egress.clone(), user: self.user }),
            )
            .await;
        Job { pieces: body.unwrap().into_data_stream(), pending: Vec::new(), output: String::new() }
    }

    pub async fn run(&self, operation: Operation) -> JobOutcome {
        self.open(key(), operation, 0, false).await.finish().await
    }

    pub async fn bash(&self, command: &str) -> JobOutcome {
        self.run(bash(command)).await
    }

    /// The output of a command that must succeed.
    pub async fn sh(&self, command: &str) -> String {
        let outcome = self.bash(command).await;
        assert!(outcome.ok, "{command}: {}", outcome.text);
        outcome.text
    }

    /// The place on the host of a path such as `workspace/a`.
    pub fn host_path(&self, path: &str) -> PathBuf {
        self.folder.join("files").join(path)
    }

    /// Lets a command go on that has `wait_for(name)` in it.
    pub fn release(&self, name: &str) {
        std::fs::write(self.host_path("workspace").join(name), "").unwrap();
    }

    /// Ends the sandbox behind the manager's back.
    pub fn lose_sandbox(&self) {
        stop_guest(&self.folder);
    }

    /// Looks for the guest among the host's processes, because connecting to it would keep it awake.
    pub fn guest_on_host(&self) -> Option<PathBuf> {
        let mount = format!("/threads/{}/files/workspace ", self.id);
        let read = |process: &Path, name| std::fs::read_to_string(process.join(name)).unwrap_or_default();
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        processes.find(|it| read(it, "comm") == "brocket-guest\n" && read(it, "mountinfo").contains(&mount))
    }
}

pub struct Job {
    pieces: BodyDataStream,
    pending: Vec<u8>,
    pub output: String,
}

impl Job {
    pub async fn next(&mut self) -> Option<JobEvent> {
        loop {
            if let Some(end) = self.pending.iter().position(|byte| *byte == b'\n') {
                let event = serde_json::from_slice(self.pending.drain(..=end).as_slice()).unwrap();
                if let JobEvent::Output(text) = &event {
                    self.output.push_str(text);
                }
                return Some(event);
            }
            let piece = tokio::time::timeout(PATIENCE, self.pieces.next()).await.expect("the job went silent");
            self.pending.extend(piece?.ok()?);
        }
    }

    pub async fn until_printed(&mut self, text: &str) {
        while !self.output.contains(text) {
            let event = self.next().await;
            assert!(matches!(event, Some(JobEvent::Output(_))), "waiting for {text:?}, got {event:?}");
        }
    }

    pub async fn finish(&mut self) -> JobOutcome {
        loop {
            if let JobEvent::Done(outcome) = self.next().await.expect("the stream was cut") {
                return outcome;
            }
        }
    }
}

pub const PATIENCE: Duration = Duration::from_secs(90);

/// Prints the names of a sandbox's processes, oldest first, with the shell's own means.
pub const PROCESSES: &str =
    "for ((p = 1; p <= $$; p++)); do read -r name < /proc/$p/comm && echo $name; done 2>/dev/null; true";

pub fn key() -> EntryId {
    EntryId::at(1)
}

pub fn bash(command: &str) -> Operation {
    Operation::Bash { command: command.to_owned() }
}

pub fn wait_for(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.02; done")
}

pub fn outcome(ok: bool, text: &str) -> JobOutcome {
    JobOutcome { ok, text: text.to_owned() }
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
