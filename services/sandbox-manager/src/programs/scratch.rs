//! A sandbox for one run of one program. It is a thread of its own that no user has, so it is pooled, confined,
//! proxied and adopted like any other, and its job runs once.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use brocket_guest::program::{Program, Report, Stop};
use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::program::{ProgramError, ProgramErrorKind};
use brocket_protocol::sandbox::{JobEvent, JobRequest, Operation};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::fault;
use crate::disk::Disk;
use crate::error::Error;
use crate::files::remove::remove;
use crate::{Shared, blocking, jobs, sandbox};

pub(super) const PREFIX: &str = "program-";
pub(super) const MARK: &str = "program.json";
pub(super) const CACHES: &str = "caches";
/// Node looks for `node_modules` in the folders above a script.
pub(super) const MOUNT: &str = "/mnt/agent";
pub(super) const CODE_MOUNT: &str = "/mnt/agent/code";
pub(super) const UNKNOWN: &str = "The outcome of this call is unknown: its sandbox ended first. The program may have \
    run in full, in part or not at all, and it was not run again.";
/// What the guest remarks when the sandbox as a whole meets a limit.
const LIMITS: [(&str, Stop); 4] = [
    ("MB of memory, so", Stop::Memory),
    ("to stop the files from growing", Stop::Disk),
    // A cache that was full from the start lets the program write nothing.
    ("over its disk quota", Stop::Disk),
    ("Stopped at the time limit", Stop::Time),
];

#[derive(Clone)]
pub(super) struct Scratch(pub ThreadId);

/// Written when the folders are ready.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    pub version: String,
    pub packages: Option<String>,
    /// From the paths in the caller's thread to those in here.
    pub inputs: BTreeMap<String, String>,
}

impl Scratch {
    /// Users choose their threads' ids, so this one cannot be worked out without the secret.
    pub fn named(shared: &Shared, purpose: &str) -> Self {
        let hash = blake3::Hash::from(shared.programs.secret.derive(&format!("scratch {purpose}")));
        Self(format!("{PREFIX}{}", &hash.to_hex()[..32]).parse().expect("it has only letters, digits and a hyphen"))
    }

    pub fn mark(&self, disk: &Disk) -> Option<Mark> {
        serde_json::from_slice(&disk.threads.read(format!("{}/{MARK}", self.0)).ok()?).ok()
    }

    pub fn set_mark(&self, disk: &Disk, mark: &Mark) -> io::Result<()> {
        disk.put(&disk.threads.open_dir(self.0.as_str())?, MARK, &serde_json::to_vec(mark)?, false)
    }

    /// Starts the program or attaches to it, and ends the sandbox afterwards. The text is the sandbox's own remarks.
    pub async fn run(
        &self,
        shared: &Arc<Shared>,
        program: &Program,
        (key, repeat): (EntryId, bool),
        egress: Option<EgressPolicy>,
    ) -> Result<(Report, String), ProgramError> {
        let operation = Operation::Program(serde_json::to_value(program).map_err(|it| Error::Io(it.into()))?);
        let job = JobRequest { operation, offset: 0, repeat, egress, user: None };
        let mut events = jobs::run(shared, self.0.clone(), key, job).await?;
        let text = loop {
            match events.next().await {
                Some(JobEvent::Done(outcome)) => break outcome.text,
                Some(_) => {}
                None => return Err(fault(ProgramErrorKind::Unavailable, "The server is stopping.")),
            }
        };
        drop(events);
        self.stop(shared).await.map_err(Error::from)?;
        let (first, remarks) = text.split_once('\n').unwrap_or((&text, ""));
        let limit_in = |text: &str| LIMITS.into_iter().find_map(|(words, stop)| text.contains(words).then_some(stop));
        let lost = |stopped| Ok((Report { stopped, ..Report::default() }, String::new()));
        match serde_json::from_str::<Report>(first) {
            Ok(report) => Ok((Report { stopped: limit_in(remarks).or(report.stopped), ..report }, remarks.to_owned())),
            Err(_) if text.starts_with("Nothing was run") => Err(fault(ProgramErrorKind::Unavailable, text)),
            Err(_) if text.contains("outcome of this call is unknown") => {
                Err(fault(ProgramErrorKind::Unknown, UNKNOWN))
            }
            // The text is not quoted, because it may be part of a report, with secrets in it.
            Err(_) => lost(limit_in(&text).or(Some(Stop::Fault("its supervisor was killed".to_owned())))),
        }
    }

    pub async fn stop(&self, shared: &Arc<Shared>) -> io::Result<()> {
        // A sandbox that is starting has this lock.
        let _started = shared.threads.lock(&self.0).await;
        sandbox::stop(shared, &self.0).await
    }

    /// What is left after a failure goes with a later sweep.
    pub async fn remove(&self, shared: &Arc<Shared>) {
        let removed = async {
            self.stop(shared).await?;
            shared.threads.forget(&self.0);
            let id = self.0.clone();
            blocking(shared, move |it| Ok(remove(&it.disk.threads, id.as_str().as_ref(), &it.disk.trash)?)).await
        };
        if let Err(error) = removed.await {
            tracing::warn!(%error, "cannot remove a program's sandbox");
        }
    }
}
