//! One content of a program's folder. A call holds its version to the end, whatever is edited meanwhile.

use std::borrow::Cow;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use brocket_protocol::program::{PROGRAM_MANIFEST, ProgramManifest, ProgramRuntime};
use brocket_schema::Schema;
use brocket_skills::files::{self, Inventory, SkillFile};
use brocket_wasm::Module;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{examples, install, invalid, manifest, part, place};
use crate::error::Error;
use crate::{Shared, blocking};

pub(super) const CODE: &str = "code";
const TIMEOUT_SECONDS: f64 = 30.0;

pub(super) struct Version {
    pub hash: String,
    pub manifest: ProgramManifest,
    /// The hash under which its packages are installed, if it has any.
    pub packages: Option<String>,
    schemas: OnceLock<Result<Schemas, String>>,
    /// With the module, for `wasm`.
    ready: OnceCell<Option<Module>>,
}

pub(super) struct Schemas {
    pub input: Option<Schema>,
    pub output: Option<Schema>,
}

impl Version {
    /// Mends the files where a desktop has left its marks. It neither reads nor writes the disk.
    pub fn of(shared: &Shared, files: &mut [SkillFile]) -> Result<Arc<Self>, Error> {
        let text = files.iter().find(|file| file.path == PROGRAM_MANIFEST);
        let text = text.ok_or_else(|| invalid(format!("The folder has no {PROGRAM_MANIFEST}.")))?;
        let manifest = manifest::parse(&text.bytes, &shared.settings).map_err(invalid)?;
        let entry = files.iter_mut().find(|file| file.path == manifest.entry).ok_or_else(|| {
            invalid(format!(
                "{PROGRAM_MANIFEST}: `entry` is {:.200?}, and the folder has no such file.",
                manifest.entry
            ))
        })?;
        if manifest.runtime == ProgramRuntime::Exec {
            make_runnable(entry);
        }
        let version = Arc::new(Self {
            hash: hash(files.iter().flat_map(|it| [it.path.as_bytes(), &it.bytes, mode(it)])),
            packages: install::key(&manifest, files),
            manifest,
            schemas: OnceLock::new(),
            ready: OnceCell::new(),
        });
        let mut versions = shared.programs.versions.lock();
        versions.retain(|version| version.strong_count() > 0);
        versions.push(Arc::downgrade(&version));
        Ok(version)
    }

    /// One that an earlier manager stored, if it is still whole.
    pub fn stored(shared: &Shared, hash: &str) -> Option<Arc<Self>> {
        let folder = shared.disk.root.join(place(CODE, hash));
        let mut files = Inventory::of(&folder).ok()?.read(&folder).ok()?;
        Self::of(shared, &mut files).ok().filter(|version| version.hash == hash)
    }

    pub fn store(&self, shared: &Shared, files: &[SkillFile]) -> Result<(), Error> {
        static STORING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _alone = STORING.lock();
        // A sandbox may have the folder mounted, so one that is whole is left alone.
        if Self::stored(shared, &self.hash).is_none() {
            part(&shared.disk, CODE)?;
            let root = &shared.disk.root;
            files::replace(&root.join(self.code()), &root.join("drafts"), |draft| files::write(draft, files, false))?;
        }
        Ok(())
    }

    /// From the manager's folder.
    pub fn code(&self) -> PathBuf {
        place(CODE, &self.hash)
    }

    pub fn schemas(&self) -> Result<&Schemas, Error> {
        let compile = |field: &str, schema: &Option<Value>| {
            let compiled = schema.as_ref().map(Schema::new).transpose();
            compiled.map_err(|cause| format!("{PROGRAM_MANIFEST}: `{field}`: {cause}."))
        };
        let ProgramManifest { input_schema, output_schema, .. } = &self.manifest;
        let schemas = self.schemas.get_or_init(|| {
            Ok(Schemas {
                input: compile("input_schema", input_schema)?,
                output: compile("output_schema", output_schema)?,
            })
        });
        schemas.as_ref().map_err(invalid)
    }

    /// Does, once, what must come before a call: installs the packages, or compiles the module.
    pub async fn ready(self: &Arc<Self>, shared: &Arc<Shared>) -> Result<Option<&Module>, Error> {
        let prepare = || async {
            let version = self.clone();
            let module = blocking(shared, move |shared| version.compile(shared)).await?;
            install::ensure(shared, self).await.map(|()| module)
        };
        self.ready.get_or_try_init(prepare).await.map(Option::as_ref)
    }

    fn compile(&self, shared: &Shared) -> Result<Option<Module>, Error> {
        if let Some(mut files) = examples::files(&self.manifest.name) {
            Self::of(shared, &mut files)?.store(shared, &files)?;
        }
        if !self.is_wasm() {
            return Ok(None);
        }
        let entry = &self.manifest.entry;
        let module = Module::compile(&fs::read(shared.disk.root.join(self.code()).join(entry))?);
        module.map(Some).map_err(|cause| invalid(format!("{entry} cannot be run: {cause}.")))
    }

    pub fn is_wasm(&self) -> bool {
        self.manifest.runtime == ProgramRuntime::Wasm
    }

    /// Of a module that has been compiled.
    pub fn uses_files(&self) -> bool {
        self.ready.get().and_then(Option::as_ref).is_some_and(Module::uses_files)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.manifest.limits.timeout_seconds.unwrap_or(TIMEOUT_SECONDS))
    }

    pub fn memory_mb(&self, shared: &Shared) -> u64 {
        let usual = if self.is_wasm() { 128 } else { 512 };
        self.manifest.limits.memory_mb.unwrap_or(usual.min(shared.settings.memory_mb))
    }

    pub fn open_files(&self) -> u64 {
        self.manifest.limits.open_files.unwrap_or(if self.is_wasm() { 64 } else { 1024 })
    }
}

pub(super) fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

fn mode(file: &SkillFile) -> &'static [u8] {
    if file.executable { b"x" } else { b"" }
}

/// Linux runs no script that has a byte order mark or a carriage return in its first line.
fn make_runnable(entry: &mut SkillFile) {
    entry.executable = true;
    if let Some(script) = str::from_utf8(&entry.bytes).ok().map(|text| text.trim_start_matches('\u{feff}'))
        && script.starts_with("#!")
    {
        entry.bytes = Cow::Owned(script.replace("\r\n", "\n").into_bytes());
    }
}
