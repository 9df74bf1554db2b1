//! A temporary folder that is cleared away however the test process ends.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// A shell waits on a pipe from this process. The pipe closes on drop, on exit and on `kill -9`
/// alike, which destructors and exit hooks cannot promise.
pub(crate) struct Scratch {
    path: PathBuf,
    keeper: Child,
}

impl Scratch {
    /// `last_words` is shell text to run before the folder, which it finds in `$0`, is removed.
    pub fn new(last_words: &str) -> Self {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("brocket-test-").permissions(private).tempdir();
        let path = folder.expect("a temporary folder").keep();
        let keeper = Command::new("sh")
            .args(["-c", &format!("read _\n{last_words}\nchmod -R u+rwX \"$0\"; rm -rf \"$0\"")])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of Ctrl-C.
            .process_group(0)
            .spawn()
            .expect("sh starts");
        Self { path, keeper }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.keeper.wait().ok();
    }
}
