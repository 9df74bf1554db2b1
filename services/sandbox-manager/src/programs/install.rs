//! Installs a version's `requirements.txt` or `package.json`, in a sandbox under the server's network policy.

use std::sync::Arc;
use std::time::Duration;

use brocket_guest::program::{Program, Stop};
use brocket_protocol::id::EntryId;
use brocket_protocol::program::{ProgramManifest, ProgramRuntime};
use brocket_protocol::sandbox::WORKSPACE;
use brocket_skills::files::SkillFile;

use super::scratch::{CODE_MOUNT, MOUNT, Mark, Scratch};
use super::version::{Version, hash};
use super::{answer, invalid, part, place};
use crate::error::Error;
use crate::sandbox::mounts::{self, Bind};
use crate::{Shared, blocking};

pub(super) const PACKAGES: &str = "packages";
const TIMEOUT: Duration = Duration::from_secs(900);
/// Both tools build in the folder, so they get a copy.
const COPY: &str = r#"set -e; mkdir build packages; cp -R "$0/." build; chmod -R u+w build; cd build"#;
const PIP: &str = "pip install --no-input --no-warn-script-location --target ../packages -r requirements.txt >&2";
const NPM: &str = "npm install --omit=dev --install-links --no-audit --no-fund --no-update-notifier >&2
mkdir -p node_modules; mv -T node_modules ../packages";

/// An edit that leaves the version's number and its lists alone installs nothing.
pub(super) fn key(manifest: &ProgramManifest, files: &[SkillFile]) -> Option<String> {
    let find = |name: &str| files.iter().find(|file| file.path == name).map(|file| &*file.bytes);
    let (list, lock) = match manifest.runtime {
        ProgramRuntime::Python => (find("requirements.txt")?, None),
        ProgramRuntime::Node => (find("package.json").filter(|it| has_dependencies(it))?, find("package-lock.json")),
        ProgramRuntime::Exec | ProgramRuntime::Wasm => return None,
    };
    Some(hash([manifest.name.as_bytes(), manifest.version.as_bytes(), list, lock.unwrap_or_default()]))
}

/// A package.json may only say that the scripts are modules. One that cannot be read is for npm to explain.
fn has_dependencies(json: &[u8]) -> bool {
    let listed = |package: serde_json::Value| {
        let lists = ["dependencies", "optionalDependencies", "peerDependencies"];
        lists.iter().any(|list| package[list].as_object().is_some_and(|list| !list.is_empty()))
    };
    serde_json::from_slice(json).map_or(true, listed)
}

pub(super) fn target(version: &Version) -> String {
    format!("{MOUNT}/{}", if version.manifest.runtime == ProgramRuntime::Node { "node_modules" } else { PACKAGES })
}

pub(super) async fn ensure(shared: &Arc<Shared>, version: &Arc<Version>) -> Result<(), Error> {
    let Some(key) = version.packages.clone().filter(|key| !shared.disk.root.join(place(PACKAGES, key)).is_dir()) else {
        return Ok(());
    };
    let scratch = Scratch::named(shared, &format!("install {}", uuid::Uuid::new_v4()));
    let installed = install(shared, version, &scratch, key).await;
    scratch.remove(shared).await;
    installed
}

async fn install(shared: &Arc<Shared>, version: &Arc<Version>, scratch: &Scratch, key: String) -> Result<(), Error> {
    let (folder, code) = (scratch.clone(), Bind { source: version.code(), target: CODE_MOUNT.into(), writable: false });
    let mark = Mark { version: version.hash.clone(), packages: None, inputs: Default::default() };
    blocking(shared, move |shared| {
        mounts::add(&shared.disk.make_thread(&folder.0)?, &[code])?;
        Ok(folder.set_mark(&shared.disk, &mark)?)
    })
    .await?;
    let is_node = version.manifest.runtime == ProgramRuntime::Node;
    let (list, script) = if is_node { ("package.json", NPM) } else { ("requirements.txt", PIP) };
    let program = Program {
        command: ["bash", "-c", &format!("{COPY}\n{script}"), CODE_MOUNT].map(str::to_owned).into(),
        directory: WORKSPACE.to_owned(),
        variables: Vec::new(),
        request: String::new(),
        handshake: false,
        timeout: TIMEOUT,
        memory_mb: shared.settings.memory_mb,
        cpu_seconds: None,
        open_files: 65_536,
    };
    tracing::info!(program = version.manifest.name, "installing a program agent's {list}");
    let failed = |cause: &str| invalid(format!("Its {list} could not be installed. {cause}"));
    let ran = scratch.run(shared, &program, (EntryId::at(0), false), None).await;
    let (report, remarks) = ran.map_err(|fault| failed(&fault.message))?;
    match report.stopped {
        None if report.exit_code == Some(0) => {}
        Some(Stop::Time) => return Err(failed(&format!("It took more than {} minutes.", TIMEOUT.as_secs() / 60))),
        Some(Stop::Memory) => return Err(failed("It ran out of memory.")),
        Some(Stop::Disk) => return Err(failed("It went over the disk quota.")),
        Some(Stop::Fault(cause)) => return Err(failed(&cause)),
        _ => return Err(failed(format!("{}\n{remarks}", answer::end_of(&report.stderr)).trim())),
    }
    let built = format!("{}/files/workspace/packages", scratch.0);
    blocking(shared, move |shared| {
        let disk = &shared.disk;
        // A package's script could have put a link in its place, which a mount would follow on the host.
        if !disk.threads.symlink_metadata(&built)?.is_dir() {
            return Err(invalid("The installation left no folder of packages."));
        }
        let packages = part(disk, PACKAGES)?;
        match disk.threads.rename(&built, &packages, &key) {
            Err(error) if !packages.is_dir(&key) => Err(error.into()),
            _ => Ok(()),
        }
    })
    .await
}
