//! The folder that the manager supplies to every sandbox: the guest, and the files of `/etc` that
//! must not be the host's.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use uuid::Uuid;

use crate::disk::{Disk, part};
use crate::files::remove::remove;

pub(super) const GUEST: &str = "brocket-guest";
/// The user and group inside a sandbox, as `ETC` names them.
pub(super) const USER_ID: &str = "1000";
pub(super) const ETC: [(&str, &str); 3] = [
    ("passwd", "agent:x:1000:1000::/tmp:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"),
    ("group", "agent:x:1000:\nnobody:x:65534:\n"),
    ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
];
/// Models often type `python`, which many systems lack.
const PYTHON: (&str, &str) = ("python", "#!/bin/sh\nexec python3 \"$@\"\n");

static BINARY: &[u8] = include_bytes!(env!("BROCKET_GUEST_BINARY"));

/// Writes this version's kit if the data folder lacks it. Older ones stay: sandboxes may be using them.
pub(super) fn install(disk: &Disk) -> io::Result<PathBuf> {
    let files = || ETC.into_iter().chain([PYTHON]).map(|(name, text)| (name, text.as_bytes())).chain([(GUEST, BINARY)]);
    let mut hasher = blake3::Hasher::new();
    files().for_each(|(_, content)| _ = hasher.update(content));
    let (kits, version) = (part(&disk.root, "kits")?, hasher.finalize().to_hex()[..16].to_owned());
    let kit = disk.root.join("kits").join(&version);
    let is_whole =
        || files().all(|(name, it)| fs::metadata(kit.join(name)).is_ok_and(|found| found.len() == it.len() as u64));
    if is_whole() {
        return Ok(kit);
    }
    remove(&kits, version.as_ref(), &disk.trash)?;
    let draft = disk.root.join("drafts").join(Uuid::new_v4().to_string());
    let write = || {
        fs::create_dir(&draft)?;
        fs::set_permissions(&draft, Permissions::from_mode(0o755))?;
        for (name, content) in files() {
            fs::write(draft.join(name), content)?;
            let is_program = name == GUEST || name == PYTHON.0;
            fs::set_permissions(draft.join(name), Permissions::from_mode(if is_program { 0o755 } else { 0o644 }))?;
        }
        fs::rename(&draft, &kit)
    };
    match write().inspect_err(|_| drop(fs::remove_dir_all(&draft))) {
        // `brocket doctor` can be doing the same beside a server.
        Err(error) if !is_whole() => Err(error),
        _ => Ok(kit),
    }
}
