//! All the servers of one gateway.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::mcp::{McpCall, McpCatalog, McpRefusal, McpResult, McpServer, McpState, McpStatus, McpToolSet};
use parking_lot::Mutex;
use tokio::time::timeout_at;
use tokio_util::task::AbortOnDropHandle;

use crate::server::Server;
use crate::tools::Tool;

/// A run waits for a server only this long after its first try to connect began, and else goes on without it.
const NEWCOMER_WAIT: Duration = Duration::from_secs(5);

/// A server that should be connected. It is connected anew when any of this changes.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    /// Or why it has none that can be used.
    pub settings: Result<McpServer, String>,
    pub revision: i64,
}

type Tools = Arc<Vec<Tool>>;

#[derive(Default)]
pub struct Hub(Mutex<Servers>);

#[derive(Default)]
struct Servers {
    kept: BTreeMap<String, Kept>,
    /// With the lists that it was made of.
    catalog: Option<(Vec<Tools>, Arc<McpCatalog>)>,
}

struct Kept {
    wanted: Wanted,
    server: Arc<Server>,
    /// What providers have said of its tools, by alias.
    refusals: BTreeMap<String, String>,
    _task: AbortOnDropHandle<()>,
}

impl Hub {
    /// Connects these and disconnects the others. A server that has not changed keeps its connection.
    pub fn keep(&self, wanted: BTreeMap<String, Wanted>) {
        let kept = &mut self.0.lock().kept;
        kept.retain(|name, kept| wanted.get(name) == Some(&kept.wanted));
        for (name, wanted) in wanted {
            kept.entry(name).or_insert_with_key(|name| {
                let (server, task) = Server::new(name, wanted.settings.as_ref().map_err(Clone::clone));
                Kept { wanted, server, refusals: BTreeMap::new(), _task: AbortOnDropHandle::new(tokio::spawn(task)) }
            });
        }
    }

    pub fn status(&self, name: &str) -> McpStatus {
        let servers = self.0.lock();
        let Some(kept) = servers.kept.get(name) else { return McpStatus::default() };
        let mut status = kept.server.status();
        for tool in &mut status.tools {
            tool.error = tool.error.take().or_else(|| kept.refusals.get(&tool.alias).cloned());
        }
        status
    }

    pub fn note_refusal(&self, McpRefusal { alias, model, cause }: McpRefusal) {
        let has_it = |kept: &&mut Kept| kept.server.live.borrow().tools.iter().any(|tool| tool.offer.alias == alias);
        if let Some(kept) = self.0.lock().kept.values_mut().find(has_it) {
            kept.refusals.insert(alias, format!("The provider of model \"{model}\" refuses it: {cause:.500}"));
        }
    }

    /// The tools to offer, once the servers that have only just been started have had their moment.
    pub async fn catalog(&self) -> Arc<McpCatalog> {
        let is_new = |server: &&Arc<Server>| server.live.borrow().state == McpState::Connecting;
        let new: Vec<_> = self.0.lock().kept.values().map(|kept| &kept.server).filter(is_new).cloned().collect();
        for server in new {
            let mut live = server.live.subscribe();
            let settled = async { drop(live.wait_for(|live| live.state != McpState::Connecting).await) };
            timeout_at(server.started + NEWCOMER_WAIT, settled).await.ok();
        }
        self.0.lock().catalog()
    }

    pub async fn call(&self, McpCall { server, alias, arguments }: McpCall) -> McpResult {
        let found = self.0.lock().kept.get(&server).map(|kept| kept.server.clone());
        match found {
            Some(server) => server.call(&alias, arguments).await,
            None => McpResult::error("The call was not sent: an admin has turned this server off or removed it."),
        }
    }
}

impl Servers {
    fn catalog(&mut self) -> Arc<McpCatalog> {
        let lists: Vec<_> = self.kept.values().map(|kept| kept.server.live.borrow().tools.clone()).collect();
        if let Some((known, catalog)) = &self.catalog
            && known.iter().map(Arc::as_ptr).eq(lists.iter().map(Arc::as_ptr))
        {
            return catalog.clone();
        }
        let set = |(kept, tools): (&Kept, &Tools)| McpToolSet {
            name: kept.server.name.clone(),
            description: kept.server.settings.description.clone(),
            tools: tools.iter().filter(|tool| tool.fault.is_none()).map(|tool| tool.offer.clone()).collect(),
        };
        let servers: Vec<_> = self.kept.values().zip(&lists).map(set).filter(|set| !set.tools.is_empty()).collect();
        let digest = blake3::hash(&serde_json::to_vec(&servers).unwrap_or_default()).to_string();
        self.catalog.insert((lists, Arc::new(McpCatalog { digest, servers }))).1.clone()
    }
}
