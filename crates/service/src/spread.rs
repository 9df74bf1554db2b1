//! Several sandbox managers as one service.
//!
//! A thread's requests go to the manager that its id picks among those that answer. One that does not hold the thread
//! names the holder. It takes the thread over instead if the request does not count that holder as present.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use futures_util::StreamExt;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::client::{SMALL_BODY_BYTES, internal};
use crate::{CallError, Client};

/// On a 421, the name of the manager that holds the thread.
pub const HOLDER: HeaderName = HeaderName::from_static("x-brocket-holder");
/// On a reply after which the other managers must catch up with the storage.
pub const CHANGED: HeaderName = HeaderName::from_static("x-brocket-changed");
pub const NAME_ROUTE: &str = "/internal/name";
pub const REFRESH_ROUTE: &str = "/internal/refresh";
const PRESENT: HeaderName = HeaderName::from_static("x-brocket-present");
/// Among those present, for a manager that has not yet said its name.
const UNNAMED: &str = "?";

const PROBES: Duration = Duration::from_secs(1);
const PROBE_LIMIT: Duration = Duration::from_secs(5);
/// A manager that restarts within this time keeps its threads, and their commands go on.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(10);

/// The managers that a caller has not given up on.
pub enum Present {
    Anyone,
    Named(Vec<String>),
}

impl Present {
    /// The caller of a lone manager sends none.
    pub fn of(headers: &HeaderMap) -> Self {
        let names = headers.get(PRESENT).and_then(|names| names.to_str().ok()).unwrap_or_default();
        if names.contains(UNNAMED) { Self::Anyone } else { Self::Named(names.split(',').map(Into::into).collect()) }
    }

    pub fn may_include(&self, name: &str) -> bool {
        match self {
            Self::Anyone => true,
            Self::Named(names) => names.iter().any(|present| present == name),
        }
    }
}

pub fn thread_in(path: &str) -> Option<&str> {
    path.strip_prefix("/internal/threads/")?.split('/').next()
}

pub(crate) struct Spread(Vec<Arc<Member>>);

struct Member {
    url: String,
    client: Client,
    standing: Mutex<Standing>,
}

#[derive(Default)]
struct Standing {
    name: Option<String>,
    failing: Option<(Instant, CallError)>,
    /// Cancelled when it is given up, which cuts what still waits for it.
    present: CancellationToken,
}

impl Spread {
    pub fn new(managers: Vec<(String, Client)>) -> Self {
        let member = |(url, client)| Arc::new(Member { url, client, standing: Mutex::default() });
        let members: Vec<_> = managers.into_iter().map(member).collect();
        for member in members.iter().map(Arc::downgrade) {
            tokio::spawn(async move {
                while let Some(member) = member.upgrade() {
                    member.probe().await;
                    tokio::time::sleep(PROBES).await;
                }
            });
        }
        Self(members)
    }

    /// Those that answered last time.
    pub fn answering(&self) -> impl Iterator<Item = &Client> {
        self.0.iter().filter(|member| member.standing.lock().failing.is_none()).map(|member| &member.client)
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, CallError> {
        let (mut head, body) = request.into_parts();
        head.headers.insert(PRESENT, self.present()?);
        let (member, response) = if body.size_hint().exact().is_some_and(|size| size <= SMALL_BODY_BYTES as u64) {
            self.find(head, to_bytes(body, SMALL_BODY_BYTES).await.map_err(internal)?).await?
        } else {
            // A stream can be sent only once, so an empty request finds the way.
            let (mut scout, ()) = Request::new(()).into_parts();
            let thread = thread_in(head.uri.path()).map(|id| format!("/internal/threads/{id}/holder"));
            scout.uri = thread.as_deref().unwrap_or(NAME_ROUTE).parse().map_err(internal)?;
            scout.headers.insert(PRESENT, self.present()?);
            let (member, _) = self.find(scout, Bytes::new()).await?;
            (member, member.send(Request::from_parts(head, body)).await?)
        };
        if response.headers().contains_key(CHANGED) {
            // One that misses this catches up at its next poll.
            let others =
                self.0.iter().filter(|other| other.url != member.url && other.standing.lock().failing.is_none());
            let refreshes = others.map(|other| other.client.call::<(), ()>(Method::POST, REFRESH_ROUTE, None));
            tokio::time::timeout(PROBE_LIMIT, join_all(refreshes)).await.ok();
        }
        Ok(response)
    }

    async fn find(&self, head: Parts, body: Bytes) -> Result<(&Member, Response<Body>), CallError> {
        // By rendezvous hashing, so that few threads' first choice changes with the list.
        let key = thread_in(head.uri.path());
        let rank = |member: &&Arc<Member>| {
            let answers = member.standing.lock().failing.is_none();
            (answers, BuildHasherDefault::<DefaultHasher>::default().hash_one((key, &member.url)))
        };
        let mut member = self.0.iter().max_by_key(rank).ok_or_else(|| internal("there is no sandbox manager"))?;
        for _ in 0..self.0.len() {
            let response = member.send(Request::from_parts(head.clone(), body.clone().into())).await?;
            if response.status() != StatusCode::MISDIRECTED_REQUEST {
                return Ok((member, response));
            }
            let (reply, _) = response.into_parts();
            let holder = reply.headers.get(HOLDER).and_then(|name| name.to_str().ok());
            let named = || self.0.iter().find(|member| member.standing.lock().name.as_deref() == holder);
            if named().is_none() {
                join_all(self.0.iter().filter(|member| member.is_unnamed()).map(|member| member.probe())).await;
            }
            match named() {
                Some(holder) => member = holder,
                None => break,
            }
        }
        Err(member.client.unreachable("the one that has this thread does not answer"))
    }

    fn present(&self) -> Result<HeaderValue, CallError> {
        let names = self.0.iter().filter_map(|member| {
            let standing = member.standing.lock();
            (!standing.present.is_cancelled()).then(|| standing.name.clone().unwrap_or_else(|| UNNAMED.into()))
        });
        names.collect::<Vec<_>>().join(",").try_into().map_err(internal)
    }
}

impl Member {
    async fn send(&self, request: Request<Body>) -> Result<Response<Body>, CallError> {
        // Without a name it may have no storage, and would take another's thread for an empty one. It is asked again,
        // since it may have started after the last probe.
        if self.is_unnamed() {
            self.probe().await;
            self.failure().map_or(Ok(()), Err)?;
        }
        let failure = self.failure();
        let present = self.standing.lock().present.clone();
        let silent = || failure.unwrap_or_else(|| self.silent());
        let response = present.run_until_cancelled(self.client.send(request)).await.ok_or_else(silent)?;
        let response = response.inspect_err(|cause| self.fail(cause.clone()))?;
        if response.body().size_hint().exact().is_some() {
            return Ok(response);
        }
        Ok(response.map(|body| {
            let ended = present.clone().cancelled_owned();
            let cut = futures_util::stream::once(async move { present.is_cancelled() }).filter_map(async |is_cut| {
                is_cut.then(|| Err(axum::Error::new("the sandbox manager does not answer")))
            });
            Body::from_stream(body.into_data_stream().take_until(ended).chain(cut))
        }))
    }

    async fn probe(&self) {
        let asking = self.client.call::<(), Option<String>>(Method::GET, NAME_ROUTE, None);
        match tokio::time::timeout(PROBE_LIMIT, asking).await.unwrap_or_else(|_| Err(self.silent())) {
            Ok(Some(name)) => {
                let mut standing = self.standing.lock();
                if standing.present.is_cancelled() {
                    tracing::info!(url = self.url, "a sandbox manager is back");
                    standing.present = CancellationToken::new();
                }
                (standing.name, standing.failing) = (Some(name), None);
            }
            Ok(None) => {
                self.standing.lock().name = None;
                let cause = format!("{} has no BROCKET_STORAGE_URL, which several managers need", self.url);
                self.fail(self.client.unreachable(cause));
            }
            Err(cause) => self.fail(cause),
        }
    }

    fn is_unnamed(&self) -> bool {
        self.standing.lock().name.is_none()
    }

    fn failure(&self) -> Option<CallError> {
        self.standing.lock().failing.as_ref().map(|(_, cause)| cause.clone())
    }

    fn fail(&self, cause: CallError) {
        let mut standing = self.standing.lock();
        let since = standing.failing.as_ref().map_or_else(Instant::now, |(since, _)| *since);
        if since.elapsed() >= GIVEN_UP_AFTER && !standing.present.is_cancelled() {
            tracing::warn!(%cause, "a sandbox manager is given up, and its threads move to the others");
            standing.present.cancel();
        }
        standing.failing = Some((since, cause));
    }

    fn silent(&self) -> CallError {
        self.client.unreachable(format!("{} does not answer", self.url))
    }
}
