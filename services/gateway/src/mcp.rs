//! The MCP servers: those of `extensions_config.json`, with what admins have saved laid over them.
//!
//! The database is the truth. Every gateway reads it again and again, and keeps its own connections in step.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use brocket_mcp::config::{MOST_SERVERS, masked, unmask};
use brocket_mcp::{Hub, Wanted, prefix};
use brocket_protocol::id::UserId;
use brocket_protocol::mcp::{McpOffer, McpServer, McpServerView};
use brocket_service::{ApiError, Secret};
use brocket_store::gateway::{GatewayStore, McpChange, SavedMcpServer};
use tokio::sync::Mutex;

use crate::state::store_failure;

const READ_EVERY: Duration = Duration::from_secs(2);
const UNREADABLE: &str = "Its settings were saved under another BROCKET_SECRET and cannot be decrypted. Edit it, and \
                          enter its secrets again";

pub(crate) type Servers = BTreeMap<String, McpServer>;
type Changes = Vec<(String, McpChange)>;

pub(crate) struct Mcp {
    pub hub: Hub,
    store: GatewayStore,
    secret: Secret,
    in_file: Servers,
    /// As last read. Locked from a reading until the hub has it, so that an older one cannot win.
    rows: Mutex<Option<Vec<SavedMcpServer>>>,
    has_read: AtomicBool,
}

struct Known {
    /// Masked, if they cannot be decrypted.
    settings: McpServer,
    is_readable: bool,
    is_saved: bool,
    revision: i64,
}

impl Mcp {
    pub fn start(store: GatewayStore, secret: Secret, in_file: Servers) -> Arc<Self> {
        let (hub, rows, has_read) = Default::default();
        let mcp = Arc::new(Self { hub, store, secret, in_file, rows, has_read });
        tokio::spawn(keep_reading(Arc::downgrade(&mcp)));
        mcp
    }

    /// Asks the database only while the gateway is starting.
    pub async fn ready(&self) -> Result<&Hub, ApiError> {
        if !self.has_read.load(Ordering::Acquire) {
            self.read().await?;
        }
        Ok(&self.hub)
    }

    pub async fn offer(&self) -> Result<McpOffer, ApiError> {
        let catalog = self.ready().await?.catalog().await;
        Ok(McpOffer { digest: (!catalog.servers.is_empty()).then(|| catalog.digest.clone()), catalog: None })
    }

    pub async fn views(&self) -> Result<Vec<McpServerView>, ApiError> {
        let view = |(name, known): (String, Known)| McpServerView {
            config: masked(&known.settings),
            in_file: self.in_file.contains_key(&name),
            saved: known.is_saved,
            prefix: prefix(&name),
            status: self.hub.status(&name),
            name,
        };
        Ok(self.read().await?.into_iter().map(view).collect())
    }

    /// With `alone`, the others are removed, or turned off if the file has them. One that has not changed stays connected.
    pub async fn save(&self, owner: UserId, servers: Servers, alone: bool) -> Result<(), ApiError> {
        let (known, mut changes) = (self.read().await?, Changes::new());
        let others: Vec<_> = known.iter().filter(|(name, _)| !servers.contains_key(*name)).collect();
        if servers.len() + if alone { 0 } else { others.len() } > MOST_SERVERS {
            return Err(ApiError::unprocessable(format!("There can be at most {MOST_SERVERS} MCP servers.")));
        }
        for (name, _) in others.into_iter().filter(|_| alone) {
            changes.push((name.clone(), McpChange::Delete));
            changes.extend(self.in_file.contains_key(name).then(|| (name.clone(), McpChange::Switch(false))));
        }
        for (name, mut server) in servers {
            let before = known.get(&name);
            if before.is_some_and(|before| !before.is_readable && before.settings == server) && alone {
                continue;
            }
            let before = before.filter(|before| before.is_readable).map(|before| &before.settings);
            unmask(&mut server, before)
                .map_err(|cause| ApiError::unprocessable(format!("Server \"{name}\": {cause}.")))?;
            let change = match before {
                Some(before) if *before == server => continue,
                Some(before) if McpServer { enabled: server.enabled, ..before.clone() } == server => {
                    McpChange::Switch(server.enabled)
                }
                _ => {
                    let whole = serde_json::to_string(&server).map_err(ApiError::internal)?;
                    let sealed = self.secret.seal(&seal_context(&name), &whole);
                    McpChange::Save { enabled: server.enabled, masked: masked(&server).into(), sealed }
                }
            };
            changes.push((name, change));
        }
        self.apply(owner, &changes).await
    }

    /// To delete a server that the file has is to go back to the file's settings.
    pub async fn change(&self, owner: UserId, name: String, change: McpChange) -> Result<(), ApiError> {
        let known = self.read().await?.remove(&name);
        let known = known.ok_or_else(|| ApiError::not_found(format!("There is no MCP server \"{name:.100}\".")))?;
        match change {
            McpChange::Switch(enabled) if enabled == known.settings.enabled => Ok(()),
            McpChange::Delete if !known.is_saved => Err(ApiError::conflict(format!(
                "\"{name}\" is set in extensions_config.json. Remove it there, or turn it off."
            ))),
            change => self.apply(owner, &[(name, change)]).await,
        }
    }

    async fn apply(&self, owner: UserId, changes: &[(String, McpChange)]) -> Result<(), ApiError> {
        if !changes.is_empty() {
            self.store.change_mcp_servers(owner, changes).await.map_err(store_failure)?;
        }
        self.read().await.map(drop)
    }

    async fn read(&self) -> Result<BTreeMap<String, Known>, ApiError> {
        let mut last = self.rows.lock().await;
        let rows = self.store.mcp_servers().await.map_err(store_failure)?;
        let known = self.lay_over_file(&rows);
        if last.as_ref() != Some(&rows) {
            let wanted = known.iter().filter(|(_, known)| known.settings.enabled).map(|(name, known)| {
                let settings = if known.is_readable { Ok(known.settings.clone()) } else { Err(UNREADABLE.into()) };
                (name.clone(), Wanted { settings, revision: known.revision })
            });
            self.hub.keep(wanted.collect());
            *last = Some(rows);
            self.has_read.store(true, Ordering::Release);
        }
        Ok(known)
    }

    fn lay_over_file(&self, rows: &[SavedMcpServer]) -> BTreeMap<String, Known> {
        let plain = |settings| Known { settings, is_readable: true, is_saved: false, revision: 0 };
        let mut all: BTreeMap<_, _> = self.in_file.iter().map(|(name, it)| (name.clone(), plain(it.clone()))).collect();
        for SavedMcpServer { name, enabled, settings, revision } in rows {
            if let Some((masked, sealed)) = settings {
                let whole =
                    self.secret.unseal(&seal_context(name), sealed).and_then(|it| serde_json::from_str(&it).ok());
                let (is_readable, settings) = (whole.is_some(), whole.unwrap_or_else(|| masked.clone()));
                all.insert(name.clone(), Known { is_readable, is_saved: true, ..plain(settings) });
            }
            if let Some(known) = all.get_mut(name) {
                (known.settings.enabled, known.revision) = (enabled.unwrap_or(known.settings.enabled), *revision);
            }
        }
        all
    }
}

/// While the database is away, the connections stay as they are.
async fn keep_reading(mcp: Weak<Mcp>) {
    while let Some(mcp) = mcp.upgrade() {
        mcp.read().await.ok();
        drop(mcp);
        tokio::time::sleep(READ_EVERY).await;
    }
}

/// All the settings are sealed together, so editing the database cannot send a secret elsewhere or change a command.
fn seal_context(name: &str) -> String {
    format!("mcp server\n{name}")
}
