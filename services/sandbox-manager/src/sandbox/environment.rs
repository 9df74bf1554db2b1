//! The variables of every sandbox. The guest adds those of the proxy.

use super::kit;
use super::mounts::CACHE;

/// `path` leads to the backend's own programs.
pub(super) fn variables(path: &str) -> Vec<(&'static str, String)> {
    let fixed = [
        ("HOME", "/tmp"),
        ("USER", "agent"),
        // Without it, bash looks its user up at every start.
        ("SHELL", "/bin/bash"),
        ("LANG", "C.UTF-8"),
        ("TERM", "dumb"),
        ("MPLBACKEND", "Agg"),
        // Otherwise nothing shows until Python exits, and a timeout loses it all.
        ("PYTHONUNBUFFERED", "1"),
        // One thread and one buffer for each of the host's cores could exhaust the limits at `import numpy`.
        ("OMP_NUM_THREADS", "2"),
        // The system is read-only, so pip turns to `PYTHONUSERBASE` and breaks nothing.
        ("PIP_BREAK_SYSTEM_PACKAGES", "1"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ];
    let in_cache = [
        ("PYTHONUSERBASE", "python"),
        ("PIP_CACHE_DIR", "pip"),
        ("NPM_CONFIG_PREFIX", "node"),
        ("NPM_CONFIG_CACHE", "npm"),
        ("NODE_PATH", "node/lib/node_modules"),
    ];
    // What a thread installs comes last, so that no package can replace the `bash` of all later commands.
    let mut variables = vec![("PATH", format!("{}:{path}:{CACHE}/python/bin:{CACHE}/node/bin", kit::MOUNT))];
    variables.extend(fixed.map(|(name, value)| (name, value.to_owned())));
    variables.extend(in_cache.map(|(name, folder)| (name, format!("{CACHE}/{folder}"))));
    variables
}
