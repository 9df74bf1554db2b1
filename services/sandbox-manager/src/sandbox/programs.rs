//! Programs of the host that a sandbox needs, wherever they were installed.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

/// The full path of a program, given by its path or by a name on the server's `PATH`.
pub(crate) fn find(program: &Path) -> Option<PathBuf> {
    let folders = match program.components().count() {
        1 => format!("{}:{SYSTEM_PATH}", env::var("PATH").unwrap_or_default()),
        _ => ".".to_owned(),
    };
    let runs = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let mut candidates = folders.split(':').filter(|it| !it.is_empty()).map(|it| Path::new(it).join(program));
    std::path::absolute(candidates.find(runs)?).ok()
}

/// What the program prints, if it succeeds.
pub(crate) fn output_of(program: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Node's own binary, unless sandboxes already find it in the system's folders.
pub(super) fn node_outside_the_system() -> Option<PathBuf> {
    let found = find(Path::new("node"))?;
    let on_system_path = SYSTEM_PATH.split(':').any(|folder| found.parent() == Some(Path::new(folder)));
    if on_system_path && found.canonicalize().ok()?.starts_with("/usr") {
        return None;
    }
    // Version managers put a shim on the path.
    Some(PathBuf::from(output_of(&found, &["-p", "process.execPath"])?)).filter(|binary| binary.is_file())
}
