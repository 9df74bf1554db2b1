//! Keeps the agents in step with their folders. A version is used only once it has passed every check.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use brocket_protocol::id::{EntryId, ThreadId, UserId};
use brocket_protocol::program::{CallRequest, INSTALLED_FOLDERS, PROGRAM_MANIFEST};
use brocket_skills::files::{Inventory, SkillFile};
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::attempt::Call;
use super::grants::Grants;
use super::version::Version;
use super::{Agent, State, examples, invalid, part, place};
use crate::error::{Error, if_found};
use crate::{Shared, blocking};

pub(super) const GOOD: &str = "good";
const LOOKS: Duration = Duration::from_secs(1);

/// A load that has begun.
pub(super) struct Loading(pub Arc<Agent>);

impl Loading {
    pub fn begin(agent: &Arc<Agent>) -> Self {
        agent.state.lock().load_began = Some(Instant::now());
        agent.loads.send_modify(|loads| *loads += 1);
        Self(agent.clone())
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        self.0.loads.send_modify(|loads| *loads -= 1);
    }
}

pub(super) fn folder(shared: &Shared) -> PathBuf {
    shared.disk.data_dir.join("agents")
}

/// It polls, because a folder on a volume or a network share tells inotify nothing.
pub(crate) async fn watch(shared: &Arc<Shared>) {
    loop {
        tokio::time::sleep(LOOKS).await;
        let has_any = shared.programs.agents.lock().values().any(|agent| !agent.builtin);
        if (has_any || folder(shared).exists())
            && let Err(error) = scan(shared).await
        {
            tracing::debug!(%error, "cannot look at the program agents");
        }
    }
}

pub(super) async fn scan_once(shared: &Arc<Shared>) -> Result<(), Error> {
    shared.programs.scanned.get_or_try_init(|| scan(shared)).await.map(drop)
}

/// Begins a load for each folder that has changed.
pub(crate) async fn scan(shared: &Arc<Shared>) -> Result<(), Error> {
    let _alone = shared.programs.folders.lock().await;
    blocking(shared, |shared| {
        let mut agents = BTreeMap::new();
        for name in examples::names() {
            agents.insert(name.to_owned(), shared.programs.known(name).map_or_else(|| example(shared, name), Ok)?);
        }
        for name in names(shared)?.into_iter().filter(|name| examples::names().all(|taken| taken != name)) {
            let agent = shared.programs.known(&name).unwrap_or_else(|| adopt(shared, &name));
            let stamp = Some(stamp(&folder(shared).join(&name)));
            if std::mem::replace(&mut agent.state.lock().stamp, stamp) != stamp {
                tokio::spawn(reload(shared.clone(), Loading::begin(&agent), false));
            }
            agents.insert(name, agent);
        }
        *shared.programs.agents.lock() = agents;
        Ok(())
    })
    .await
}

fn names(shared: &Shared) -> io::Result<Vec<String>> {
    let entries = if_found(fs::read_dir(folder(shared)))?.into_iter().flatten().flatten();
    let names = entries.filter(|entry| entry.path().is_dir()).filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| !name.starts_with('.')).collect())
}

pub(super) fn stamp(folder: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    Inventory::without(folder, &INSTALLED_FOLDERS).map_err(|cause| cause.to_string()).hash(&mut hasher);
    hasher.finish()
}

fn example(shared: &Shared, name: &str) -> Result<Arc<Agent>, Error> {
    let mut state = State::default();
    state.serve(Version::of(shared, &mut examples::files(name).unwrap_or_default())?);
    Ok(Agent::new(name, true, state))
}

/// With what an earlier manager knew of it.
pub(super) fn adopt(shared: &Shared, name: &str) -> Arc<Agent> {
    let mut state = State { grants: Arc::new(Grants::load(shared, name)), ..State::default() };
    let good = fs::read_to_string(shared.disk.root.join(place(GOOD, name)));
    if let Some(version) = good.ok().and_then(|hash| Version::stored(shared, &hash)) {
        state.serve(version);
    }
    Agent::new(name, false, state)
}

/// `afresh` checks the version in use again too.
pub(super) async fn reload(shared: Arc<Shared>, loading: Loading, afresh: bool) {
    let agent = &loading.0;
    let _in_turn = agent.loading.lock().await;
    let loaded = async {
        let name = agent.name.clone();
        let version = blocking(&shared, move |shared| {
            let folder = folder(shared).join(&name);
            let inventory =
                Inventory::without(&folder, &INSTALLED_FOLDERS).map_err(|cause| invalid(cause.to_string()))?;
            let version = accept(shared, &mut inventory.read(&folder)?)?;
            match &version.manifest.name {
                other if *other != name => {
                    Err(invalid(format!("{PROGRAM_MANIFEST}: `name` is `{other}`, but the folder is called `{name}`.")))
                }
                _ => Ok(version),
            }
        });
        let version = version.await?;
        let in_use = agent.state.lock().version.clone().filter(|in_use| in_use.hash == version.hash);
        if in_use.is_some() && !afresh {
            agent.state.lock().problem = None;
            return Ok(());
        }
        let version = in_use.unwrap_or(version);
        prove(&shared, agent, &version).await?;
        promote(&shared, agent, version).await
    };
    if let Err(cause) = loaded.await {
        tracing::warn!(program = agent.name, %cause, "a program agent did not load");
        agent.state.lock().problem = Some(cause.to_string());
    }
}

/// The checks that run nothing.
pub(super) fn accept(shared: &Shared, files: &mut [SkillFile]) -> Result<Arc<Version>, Error> {
    let version = Version::of(shared, files)?;
    let name = &version.manifest.name;
    if examples::names().any(|taken| taken == name) {
        return Err(invalid(format!("{PROGRAM_MANIFEST}: the name `{name}` is that of a built-in agent.")));
    }
    version.schemas()?;
    version.store(shared, files).map(|()| version)
}

/// Installs or compiles the version, and makes its health check.
pub(super) async fn prove(shared: &Arc<Shared>, agent: &Agent, version: &Arc<Version>) -> Result<(), Error> {
    version.ready(shared).await?;
    let Some(check) = &version.manifest.health_check else { return Ok(()) };
    let failed = |cause: &str| invalid(format!("The health check failed. {cause}"));
    let key = EntryId::at(0);
    let request = CallRequest {
        program: agent.name.clone(),
        params: check.params.clone(),
        results: Default::default(),
        files: Vec::new(),
        timeout_seconds: None,
        egress: None,
        repeat: false,
        threadless: true,
        user_id: UserId(uuid::Uuid::nil()),
        run_id: None,
        trace_id: key.0.simple().to_string(),
        state: version.manifest.state.map(|_| Vec::new()),
    };
    let grants = agent.state.lock().grants.clone();
    let (thread, cancel) = (ThreadId::random(), CancellationToken::new());
    let call = Arc::new(Call { thread, key, request, version: version.clone(), grants, cancel });
    call.check_input().map_err(|fault| failed(&fault.message))?;
    let mut record = call.record();
    let answer = call.run(shared, &mut record).await;
    call.clear_away(shared, &record).await;
    let result = answer.map_err(|fault| failed(&fault.message))?.result;
    match &check.expect {
        Some(expected) if !holds(&result, expected) => Err(failed(&format!(
            "It expects {:.300}, and the result is {:.300}.",
            expected.to_string(),
            result.to_string()
        ))),
        _ => Ok(()),
    }
}

fn holds(result: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => {
            result.is_object() && fields.iter().all(|(name, field)| result.get(name).is_some_and(|it| holds(it, field)))
        }
        Value::Number(number) => result.as_f64() == number.as_f64(),
        _ => result == expected,
    }
}

pub(super) async fn promote(shared: &Arc<Shared>, agent: &Agent, version: Arc<Version>) -> Result<(), Error> {
    let (name, hash) = (agent.name.clone(), version.hash.clone());
    blocking(shared, move |shared| Ok(shared.disk.put(&part(&shared.disk, GOOD)?, &name, hash.as_bytes(), true)?))
        .await?;
    tracing::info!(program = agent.name, version = version.manifest.version, "loaded a program agent");
    let is_edit = agent.state.lock().version.is_some();
    agent.state.lock().serve(version);
    if is_edit {
        shared.deletions.notify_one();
    }
    Ok(())
}
