//! One server, and the task that keeps it connected for as long as it is wanted.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::Object;
use brocket_protocol::mcp::{McpResult, McpServer, McpState, McpStatus, McpTransport};
use rmcp::ServiceError;
use tokio::sync::{Notify, RwLock, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::config::{Redactor, call_limit, init_limit, resolve};
use crate::connection::{CLOSED, Dialler, Peer, request_failure};
use crate::results;
use crate::tools::{self, Tool};
use crate::transport::{Process, Web};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The tools are listed this often. That finds a dead connection, and changes that were not announced.
const CHECK_EVERY: Duration = Duration::from_secs(60);
/// Keeps a server that announces a change after every listing from being asked without end.
const CHECK_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Server {
    pub name: String,
    /// Its variables are filled in.
    pub settings: McpServer,
    pub started: Instant,
    pub live: watch::Sender<Live>,
    redactor: Arc<Redactor>,
    warnings: Vec<String>,
    /// Asks for a check of the connection.
    doubt: Arc<Notify>,
    /// Asks for a new connection without the pause. Only a call does, or a failing server could set its own pace.
    need: Notify,
    /// Each call shares it while it is under way.
    busy: RwLock<()>,
}

#[derive(Default)]
pub(crate) struct Live {
    /// They stay while the server is away, so that prompts do not change and a call can bring it back.
    pub tools: Arc<Vec<Tool>>,
    /// `None` while there is no connection, or it is in doubt.
    peer: Option<Peer>,
    pub state: McpState,
    product: Option<String>,
    last_error: Option<String>,
    failed_attempts: u64,
}

impl Server {
    /// Returns it with its task, which ends the connection when it is dropped.
    pub(crate) fn new(
        name: &str,
        settings: Result<&McpServer, String>,
    ) -> (Arc<Self>, impl Future<Output = ()> + use<>) {
        let read = RefCell::new(Vec::new());
        let env = |name: &str| std::env::var(name).ok().inspect(|it| read.borrow_mut().push((name.into(), it.clone())));
        let resolved = settings.and_then(|settings| resolve(settings, &env));
        let fault = resolved.as_ref().err().cloned();
        let (settings, warnings) = resolved.unwrap_or_default();
        let server = Arc::new(Self {
            name: name.into(),
            redactor: Arc::new(Redactor::of(&settings, read.take())),
            settings,
            started: Instant::now(),
            live: watch::Sender::new(Live { state: McpState::Connecting, ..Live::default() }),
            warnings,
            doubt: Arc::default(),
            need: Notify::new(),
            busy: RwLock::new(()),
        });
        (server.clone(), async move { server.keep_connected(fault).await })
    }

    async fn keep_connected(&self, fault: Option<String>) {
        let is_remote = self.settings.transport != McpTransport::Stdio;
        let web = fault.map_or_else(|| is_remote.then(|| Web::new(&self.settings, &self.redactor)).transpose(), Err);
        let web = match web {
            Ok(web) => web,
            Err(cause) => return self.fail(format!("{cause}."), false),
        };
        let mut pause = FIRST_PAUSE;
        loop {
            let (mut process, mut connected) = (None, None);
            let cause = self.serve(web.as_ref(), &mut process, &mut connected).await;
            self.live.send_modify(|live| live.peer = None);
            let cause = format!("{:.500}", self.redactor.clean(&cause).trim_end_matches('.'));
            let cause = match process {
                Some(process) => process.explain(&cause, &self.redactor).await,
                None => format!("{cause}."),
            };
            self.fail(cause, connected.is_some());
            if connected.is_some_and(|since: Instant| since.elapsed() > LONGEST_PAUSE) {
                pause = FIRST_PAUSE;
            }
            sleep(CHECK_PAUSE).await;
            timeout(pause, self.need.notified()).await.ok();
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn fail(&self, cause: String, was_connected: bool) {
        self.live.send_modify(|live| {
            if live.state != McpState::Failed {
                tracing::warn!(server = self.name, cause, "an MCP server is not connected");
            }
            (live.state, live.last_error) = (McpState::Failed, Some(cause));
            live.failed_attempts += u64::from(!was_connected);
        });
    }

    /// Connects, and returns why that failed or ended.
    async fn serve(&self, web: Option<&Web>, process: &mut Option<Process>, connected: &mut Option<Instant>) -> String {
        let (dialler, limit) =
            (Dialler { settings: &self.settings, web, doubt: &self.doubt }, init_limit(&self.settings));
        let session = match timeout(limit, dialler.connect(process)).await {
            Ok(Ok(session)) => session,
            Ok(Err(cause)) => return cause,
            Err(_) => return too_late("initialize", limit),
        };
        let peer = session.peer().clone();
        let checking = async {
            loop {
                match timeout(limit, tools::list(&self.name, &peer)).await {
                    Ok(Ok(tools)) => self.publish(&peer, Some(tools)),
                    Ok(Err(error)) => return request_failure(&error),
                    // A server that does one thing at a time may only be at work.
                    Err(_) if self.busy.try_write().is_err() => self.publish(&peer, None),
                    Err(_) => return too_late("tools/list", limit),
                }
                connected.get_or_insert_with(Instant::now);
                sleep(CHECK_PAUSE).await;
                timeout(CHECK_EVERY, self.doubt.notified()).await.ok();
            }
        };
        let exited = async {
            match process {
                // Its children may hold its pipes open. What it wrote last has yet to be read.
                Some(process) => process.exited().await,
                None => std::future::pending().await,
            }
            sleep(Duration::from_secs(1)).await;
        };
        tokio::select! {
            cause = checking => cause,
            _ = session.waiting() => CLOSED.into(),
            () = exited => CLOSED.into(),
        }
    }

    fn publish(&self, peer: &Peer, tools: Option<Vec<Tool>>) {
        let product = peer.peer_info().and_then(|info| info.server_info.clone());
        self.live.send_modify(|live| {
            (live.state, live.peer) = (McpState::Connected, Some(peer.clone()));
            live.product = product.map(|product| format!("{:.100} {:.40}", product.name, product.version));
            if let Some(tools) = tools.filter(|tools| *tools != *live.tools) {
                live.tools = Arc::new(tools);
            }
        });
    }

    pub(crate) fn status(&self) -> McpStatus {
        let live = self.live.borrow();
        McpStatus {
            state: live.state,
            product: live.product.clone(),
            last_error: live.last_error.clone(),
            warnings: self.warnings.clone(),
            tools: live.tools.iter().map(Tool::view).collect(),
        }
    }

    /// The call is sent once at most, whatever becomes of it.
    pub(crate) async fn call(&self, alias: &str, arguments: Object) -> McpResult {
        let (peer, tools) = match self.ready().await {
            Ok(ready) => ready,
            Err(cause) => {
                return McpResult::error(format!("The call was not sent: the server is not connected. {cause}"));
            }
        };
        let Some(tool) = tools.iter().find(|tool| tool.offer.alias == alias && tool.fault.is_none()) else {
            return McpResult::error("The server no longer has this tool.");
        };
        let (busy, limit) = (self.busy.read().await, call_limit(&self.settings));
        let answer = timeout(limit, tool.call(&peer, arguments)).await;
        drop(busy);
        let mut result = match answer {
            Ok(Ok(result)) => results::read(&result),
            Ok(Err(error)) => self.failure(&error),
            Err(_) => {
                self.doubt.notify_one();
                McpResult::unknown(&format!("the server did not answer within {limit:?}, and was told to stop"))
            }
        };
        if !result.ok {
            result.text = self.redactor.clean(&result.text);
        }
        result
    }

    fn failure(&self, error: &ServiceError) -> McpResult {
        let cause = format!("{:.2000}", self.redactor.clean(&request_failure(error)).trim_end_matches('.'));
        let is_cut = matches!(error, ServiceError::TransportSend(_) | ServiceError::TransportClosed);
        if is_cut {
            // Later calls wait for the check, so that none is sent down a dead connection.
            self.live.send_modify(|live| live.peer = None);
        }
        self.doubt.notify_one();
        if is_cut {
            McpResult::unknown(&format!("the request failed ({cause})"))
        } else {
            McpResult::error(cause + ".")
        }
    }

    /// Without a connection, it waits for the next attempt to make one.
    async fn ready(&self) -> Result<(Peer, Arc<Vec<Tool>>), String> {
        let mut live = self.live.subscribe();
        let usable = |live: &Live| live.peer.clone().filter(|peer| !peer.is_transport_closed());
        let (failed, is_usable, was_ever_up) = {
            let live = live.borrow();
            (live.failed_attempts, usable(&live).is_some(), !live.tools.is_empty() || live.state != McpState::Failed)
        };
        if !is_usable && was_ever_up {
            self.need.notify_one();
            let settled = live.wait_for(|live| usable(live).is_some() || live.failed_attempts > failed);
            timeout(init_limit(&self.settings) * 2, async { drop(settled.await) }).await.ok();
        }
        let live = live.borrow();
        usable(&live).map(|peer| (peer, live.tools.clone())).ok_or_else(|| live.last_error.clone().unwrap_or_default())
    }
}

fn too_late(request: &str, limit: Duration) -> String {
    format!("It did not answer `{request}` within {limit:?}")
}
