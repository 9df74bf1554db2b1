//! Reading and changing the server's and the threads' policies. A change reaches running sandboxes at once.

use std::io;

use brocket_protocol::egress::{EgressMode, EgressPolicy, ServerEgress, ServerNetwork, ThreadNetwork};
use brocket_protocol::id::ThreadId;

use super::records;
use crate::Shared;

pub(crate) fn of_server(shared: &Shared) -> ServerNetwork {
    let (saved, settings) = (shared.egress.state.lock().saved.clone(), &shared.settings.egress);
    let upstream = settings.upstream.as_ref().map(ToString::to_string);
    ServerNetwork { saved: saved.is_some(), policy: saved.unwrap_or_else(|| settings.policy()), upstream }
}

/// `None` goes back to the configured policy.
pub(crate) fn set_for_server(shared: &Shared, policy: Option<ServerEgress>) -> io::Result<()> {
    let _in_order = shared.egress.saving.lock();
    shared.egress.records.save_server_policy(&shared.disk, policy.as_ref())?;
    put_in_force(shared, policy);
    Ok(())
}

/// For after its file has been replaced.
pub(crate) fn reread_for_server(shared: &Shared) {
    let _in_order = shared.egress.saving.lock();
    put_in_force(shared, shared.egress.records.server_policy());
}

fn put_in_force(shared: &Shared, policy: Option<ServerEgress>) {
    let in_force = policy.clone().unwrap_or_else(|| shared.settings.egress.policy());
    tracing::info!(policy = %serde_json::json!(in_force), "the server's network policy was changed");
    let mut state = shared.egress.state.lock();
    state.saved = policy;
    state.sandboxes.values().for_each(|sandbox| sandbox.change(|rules| rules.server = in_force.clone()));
}

pub(crate) fn saved_for_thread(shared: &Shared, id: &ThreadId) -> Option<EgressPolicy> {
    records::thread_policy(&shared.disk, id)
}

pub(crate) fn of_thread(shared: &Shared, id: &ThreadId) -> ThreadNetwork {
    let ServerEgress { mode, hosts, .. } = of_server(shared).policy;
    let sandbox = shared.egress.sandbox(id);
    ThreadNetwork {
        server: EgressPolicy { mode, hosts: if mode == EgressMode::Allowlist { hosts } else { Vec::new() } },
        thread: records::thread_policy(&shared.disk, id).unwrap_or_default(),
        run: sandbox.as_ref().and_then(|sandbox| sandbox.rules.borrow().run.clone()),
        refusals: sandbox
            .map_or_else(|| records::refusals(&shared.disk, id), |it| it.incidents.lock().refusals.clone()),
    }
}

pub(crate) fn set_for_thread(shared: &Shared, id: &ThreadId, policy: EgressPolicy) -> io::Result<()> {
    let _in_order = shared.egress.saving.lock();
    records::save_thread_policy(&shared.disk, id, &policy)?;
    // A sandbox that is not listed yet reads the file when it is.
    if let Some(sandbox) = shared.egress.sandbox(id) {
        sandbox.change(|rules| rules.thread = policy);
    }
    Ok(())
}

/// A fork has its source's files, so it gets no wider a network.
pub(crate) fn inherit(shared: &Shared, id: &ThreadId, source: &ThreadId) -> io::Result<()> {
    records::thread_policy(&shared.disk, source).map_or(Ok(()), |policy| set_for_thread(shared, id, policy))
}

/// A program agent's sandbox reaches only hosts that it was granted, and that the calling thread may reach too.
pub(crate) fn confine(shared: &Shared, id: &ThreadId, caller: &ThreadId, granted: &EgressPolicy) -> io::Result<()> {
    records::save_program_policy(&shared.disk, id, granted)?;
    inherit(shared, id, caller)
}
