//! Finding and reading DeerFlow's `extensions_config.json`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use brocket_gateway::Extensions;

use super::{Config, WorkingFolder, variable};
use crate::encoding::decode;

const FILE_NAME: &str = "extensions_config.json";
/// More than is taken in any encoding, so that a larger file is refused and not cut.
const READ_BYTES: u64 = 3 << 20;

impl Config {
    /// It is looked for beside config.yaml, and without one where that would be.
    pub(super) fn read_extensions(&mut self, working_folder: WorkingFolder) -> Result<()> {
        let folders = match &self.file {
            Some(file) => vec![file.parent().unwrap_or(Path::new(""))],
            None if working_folder == WorkingFolder::Read => vec![Path::new(""), self.data_dir.path()],
            None => vec![self.data_dir.path()],
        };
        let named = ["BROCKET_EXTENSIONS_CONFIG", "DEER_FLOW_EXTENSIONS_CONFIG_PATH"].into_iter().find_map(variable);
        let found = || folders.iter().map(|folder| folder.join(FILE_NAME)).find(|path| path.exists());
        let Some(path) = named.map(PathBuf::from).or_else(found) else { return Ok(()) };
        let read = read(&path).with_context(|| format!("Cannot use {}", path.display()))?;
        let faults = read.faults.iter().map(|fault| format!("{fault} It is left out."));
        self.warnings.extend(faults.chain(read.warnings).map(|warning| format!("{}: {warning}", path.display())));
        (self.gateway.mcp_servers, self.gateway.skills_enabled) = (read.servers, read.skills);
        Ok(())
    }
}

fn read(path: &Path) -> Result<Extensions> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(READ_BYTES).read_to_end(&mut bytes)?;
    Extensions::read(&decode(&bytes)).map_err(anyhow::Error::msg)
}
