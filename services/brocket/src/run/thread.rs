//! The requests about the task's thread.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use brocket_protocol::gateway::{Upload, UploadResult};
use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::run::Run;
use brocket_protocol::values::{Interrupt, Values};
use brocket_service::random_token;
use futures_util::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::fs::File;
use tokio::time::{sleep, timeout};
use tokio_util::io::ReaderStream;

use super::connection::Connection;
use super::progress::Progress;
use crate::api::{Api, Failure};

/// The server sends a heartbeat every few seconds, so this much silence is a dead connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

pub struct Thread<'a> {
    pub id: ThreadId,
    connection: &'a mut Connection,
    is_new: bool,
    /// The last run that this process followed.
    run: Option<RunId>,
    /// In the metadata of the last run that this process asked for, whose id may never arrive.
    mark: String,
}

#[derive(Deserialize)]
pub struct State {
    pub values: Values,
    pub interrupts: Vec<Interrupt>,
    next: Vec<Value>,
}

/// The file and its size.
pub async fn open_file(path: &Path) -> Result<(File, u64)> {
    let cannot = || format!("Cannot read {}", path.display());
    // Looked at first, because opening a pipe would wait for its writer.
    let facts = tokio::fs::metadata(path).await.with_context(cannot)?;
    ensure!(
        facts.is_file(),
        "{} is not a file. Name each file with --file, or pack a folder into an archive.",
        path.display()
    );
    Ok((File::open(path).await.with_context(cannot)?, facts.len()))
}

fn has_mark(run: &Run, mark: &str) -> bool {
    run.metadata.get("cli").is_some_and(|found| found == mark)
}

impl<'a> Thread<'a> {
    /// With no id, a new thread.
    pub async fn open(connection: &'a mut Connection, id: Option<ThreadId>) -> Result<Self> {
        let (is_new, id) = (id.is_none(), id.unwrap_or_else(ThreadId::random));
        let thread = Self { id, connection, is_new, run: None, mark: random_token() };
        if thread.is_new {
            let request = json!({"thread_id": thread.id, "if_exists": "do_nothing"});
            thread.connection.persist(async |api| api.post::<Value>("/api/langgraph/threads", &request).await).await?;
        } else {
            thread.connection.api.get::<Value>(&thread.path("/runs?limit=1")).await?;
        }
        Ok(thread)
    }

    pub async fn discard_if_new(&self) {
        if self.is_new {
            let api = &self.connection.api;
            api.send(api.request(Method::DELETE, &format!("/api/threads/{}", self.id))).await.ok();
        }
    }

    pub async fn upload(&self, path: &Path) -> Result<Upload> {
        let (file, size) = open_file(path).await?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let content = reqwest::Body::wrap_stream(ReaderStream::with_capacity(file, 1 << 16));
        let form = Form::new().part("files", Part::stream_with_length(content, size).file_name(name));
        let api = &self.connection.api;
        let request = api.request(Method::POST, &format!("/api/threads/{}/uploads", self.id)).multipart(form);
        api.json::<UploadResult>(request).await?.files.pop().context("The server kept no file")
    }

    pub async fn download(&mut self, sandbox_path: &str) -> Result<Response> {
        let encoded = utf8_percent_encode(sandbox_path.trim_start_matches('/'), NON_ALPHANUMERIC);
        let path = format!("/api/threads/{}/artifacts/{encoded}", self.id);
        self.connection.persist(async |api| api.send(api.request(Method::GET, &path)).await).await
    }

    /// For a request that is safe to repeat.
    pub async fn post<T: DeserializeOwned>(&mut self, path: &str, body: &Value) -> Result<T> {
        self.connection.persist(async |api| api.post(path, body).await).await
    }

    pub async fn state(&mut self) -> Result<State> {
        self.get("/state").await
    }

    /// With no `model`, a run that carries on from another keeps that one's.
    pub async fn start(&mut self, mut request: Value, model: Option<&str>) -> Result<RunId> {
        let before = if request.get("input").is_none() { self.runs().await?.into_iter().next() } else { None };
        if request.get("assistant_id").is_none() {
            request["assistant_id"] = before.as_ref().map_or("lead_agent", |run| &run.assistant_id).into();
        }
        request["stream_mode"] = json!(["messages-tuple", "updates", "custom"]);
        self.mark = random_token();
        request["metadata"] = json!({"cli": self.mark});
        if let Some(model) = model {
            request["context"] = json!({"model_name": model});
        } else if let Some(context) = before.and_then(|run| run.kwargs.context) {
            request["context"] = context.into();
        }
        let (path, mark, mut sent) = (self.path("/runs"), &self.mark, false);
        let create = async |api: &Api| {
            // The reply may have been lost after the run was made.
            if std::mem::replace(&mut sent, true)
                && let Some(run) = api.get::<Vec<Run>>(&path).await?.into_iter().find(|run| has_mark(run, mark))
            {
                return Ok(run);
            }
            api.post(&path, &request).await
        };
        Ok(self.connection.persist(create).await?.run_id)
    }

    /// The run that is under way, or a new one if the last was cut off. None if the thread is at rest or asks a question.
    pub async fn pick_up(&mut self, model: Option<&str>) -> Result<Option<RunId>> {
        if let Some(run) = self.runs().await?.into_iter().find(|run| run.status.is_active()) {
            return Ok(Some(run.run_id));
        }
        let state = self.state().await?;
        let unfinished = state.interrupts.is_empty() && !state.next.is_empty();
        if unfinished { self.start(json!({}), model).await.map(Some) } else { Ok(None) }
    }

    /// Shows the run's events until it ends. A stream that breaks is resumed after the last event seen.
    pub async fn follow(&mut self, run: RunId, progress: &mut Progress) -> Result<Run> {
        self.run = Some(run);
        let (path, mut last_id) = (self.path(&format!("/runs/{run}/stream")), "-1".to_owned());
        loop {
            progress.wait("Working");
            let open =
                async |api: &Api| api.send(api.request(Method::GET, &path).header("last-event-id", &last_id)).await;
            let bytes = self.connection.persist(open).await?.bytes_stream().boxed();
            let bytes = futures_util::stream::unfold(bytes, async |mut bytes| {
                Some((timeout(LONGEST_SILENCE, bytes.next()).await.ok()??, bytes))
            });
            let mut events = SseStream::from_bytes_stream(bytes.fuse().boxed());
            while let Some(Ok(event)) = events.next().await {
                last_id = event.id.unwrap_or(last_id);
                if let (Some(name), Some(Ok(data))) = (event.event, event.data.map(|data| serde_json::from_str(&data)))
                {
                    progress.show(&name, data);
                }
            }
            progress.clear();
            let now: Run = self.get(&format!("/runs/{run}")).await?;
            if !now.status.is_active() {
                return Ok(now);
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Stops this process's run, if it has one under way, and waits until it has stopped.
    pub async fn cancel(&mut self) -> Result<()> {
        for run in self.runs().await? {
            let ours = Some(run.run_id) == self.run || has_mark(&run, &self.mark);
            if ours && run.status.is_active() {
                let path = self.path(&format!("/runs/{}/cancel?wait=1", run.run_id));
                let cancel = async |api: &Api| match api.send(api.request(Method::POST, &path)).await {
                    // It has ended by itself.
                    Ok(_) | Err(Failure::Refused(_)) => Ok(()),
                    Err(away) => Err(away),
                };
                self.connection.persist(cancel).await?;
            }
        }
        Ok(())
    }

    /// Newest first.
    async fn runs(&mut self) -> Result<Vec<Run>> {
        self.get("/runs?limit=10").await
    }

    async fn get<T: DeserializeOwned>(&mut self, rest: &str) -> Result<T> {
        let path = self.path(rest);
        self.connection.persist(async |api| api.get(&path).await).await
    }

    fn path(&self, rest: &str) -> String {
        format!("/api/langgraph/threads/{}{rest}", self.id)
    }
}
