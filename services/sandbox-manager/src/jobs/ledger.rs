//! Which keys were sent to which sandbox. A guest knows its own keys; this outlasts it.

use std::collections::HashMap;
use std::io;
use std::sync::LazyLock;

use brocket_protocol::id::EntryId;
use cap_std::fs::Dir;

use crate::disk::{append, read_records};

const FILE: &str = "jobs";

static BOOT: LazyLock<String> =
    LazyLock::new(|| std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned());

#[derive(Default)]
pub(crate) struct Ledger {
    sandboxes: HashMap<EntryId, String>,
    /// The boot of the machine in which the last key was sent.
    boot: Option<String>,
}

pub(super) enum Standing {
    NeverSent,
    SentTo(String),
    /// The machine went down, and may have lost the end of the record.
    InDoubt,
}

impl Ledger {
    pub(super) fn load(thread: Option<&Dir>) -> io::Result<Self> {
        let mut ledger = Self::default();
        for line in thread.map(|thread| read_records(thread, FILE)).transpose()?.unwrap_or_default().lines() {
            match line.split_once(' ') {
                Some(("boot", boot)) => ledger.boot = Some(boot.to_owned()),
                Some((key, sandbox)) => ledger.sandboxes.extend(key.parse().map(|key| (key, sandbox.to_owned()))),
                None => {}
            }
        }
        Ok(ledger)
    }

    pub(super) fn standing(&self, key: EntryId, repeat: bool) -> Standing {
        match self.sandboxes.get(&key) {
            Some(sandbox) => Standing::SentTo(sandbox.clone()),
            None if repeat && self.boot.as_ref().is_some_and(|boot| *boot != *BOOT) => Standing::InDoubt,
            None => Standing::NeverSent,
        }
    }

    /// Comes before the key is sent. Only the first record of a boot waits for the disk: the kernel
    /// keeps the others through any crash of a process, and that one tells of a crash of the machine.
    pub(super) async fn record(&mut self, thread: &Dir, key: EntryId, sandbox: &str) -> io::Result<()> {
        if self.boot.as_ref() != Some(&BOOT) {
            let file = append(thread, FILE, format!("\nboot {}", *BOOT).as_bytes())?;
            tokio::fs::File::from_std(file).sync_data().await?;
            self.boot = Some(BOOT.clone());
        }
        append(thread, FILE, format!("\n{key} {sandbox}").as_bytes())?;
        self.sandboxes.insert(key, sandbox.to_owned());
        Ok(())
    }
}
