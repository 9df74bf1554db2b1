//! Puts a backup into a data folder and a database that hold nobody's work.

use std::fs::{self, DirBuilder, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use brocket_store::dump::{Load, latest_schema};

use super::unpack::{Unpacked, unpack};
use super::{FILES, INSTALLED, PARTS, THREADS, Totals};
use crate::cli::ArchiveArgs;
use crate::config::{Config, WorkingFolder, variable};
use crate::data_dir::Sharing;
use crate::terminal::{note, spinner};

pub async fn run(args: &ArchiveArgs) -> Result<()> {
    let config = Config::load(&args.places, WorkingFolder::Read)?;
    let source: Box<dyn Read> = match args.path() {
        Some(path) => Box::new(File::open(path).with_context(|| format!("Cannot read {}", path.display()))?),
        None => {
            ensure!(!io::stdin().is_terminal(), "A backup cannot come from a terminal. Add `< FILE`, or name a file.");
            Box::new(io::stdin())
        }
    };
    let folder = config.data_dir.path();
    let _lock = config.data_dir.try_lock(Sharing::Alone)?.with_context(|| {
        format!("A server is using {}. Stop it first, or give another --data-dir.", folder.display())
    })?;
    ensure!(
        fs::read_dir(folder.join(FILES).join(THREADS)).into_iter().flatten().next().is_none(),
        "{} holds threads' files already, and a restore overwrites nothing. Move it away, or give another --data-dir.",
        folder.display()
    );
    for installed in INSTALLED.map(|name| folder.join(name)) {
        let taken = "is not empty, and a restore overwrites nothing. Move it away, or give another --data-dir.";
        ensure!(!holds_files(&installed), "{} {taken}", installed.display());
    }
    // Only a look, so that nobody waits for a large backup to be read and is refused then.
    drop(begin(&config, latest_schema()).await?);

    let stage = folder.join("restoring");
    fs::remove_dir_all(&stage).ok();
    DirBuilder::new().mode(0o700).create(&stage).with_context(|| format!("Cannot write in {}", folder.display()))?;
    let spinner = spinner("Restoring");
    let restored = restore(&config, source, &stage).await;
    spinner.finish_and_clear();
    fs::remove_dir_all(&stage).ok();
    let name = args.path().map_or("the backup".into(), |path| path.display().to_string());
    note!("Restored {}.", restored.with_context(|| format!("Cannot restore {name}"))?);
    Ok(())
}

async fn begin(config: &Config, schema: i64) -> Result<Load> {
    let (url, database) = config.database_url()?;
    Load::begin(&url, schema).await.with_context(|| format!("Cannot restore into the database {database}"))
}

async fn restore(config: &Config, source: impl Read, stage: &Path) -> Result<Totals> {
    let Unpacked { schema, secret, batches, totals } = unpack(source, stage)?;
    let given = variable("BROCKET_SECRET");
    ensure!(
        given.as_ref().is_none_or(|given| *given == secret),
        "BROCKET_SECRET is not the secret that its model keys were saved with. Unset it, and the backup's is used."
    );
    let mut load = begin(config, schema).await?;
    for batch in batches {
        load.add(serde_json::from_slice(&fs::read(batch)?)?).await?;
    }
    if given.is_none() {
        let path = config.secret_file();
        keep_secret(&path, &secret).with_context(|| format!("cannot write the secret to {}", path.display()))?;
    }
    let (staged, files) = (stage.join(FILES), config.data_dir.path().join(FILES));
    DirBuilder::new().recursive(true).mode(0o700).create(&files)?;
    let committed = async {
        move_parts(&staged, &files)?;
        move_installed(stage, config.data_dir.path())?;
        rustix::fs::syncfs(File::open(&files)?)?;
        anyhow::Ok(load.commit().await?)
    };
    let undo = || (move_parts(&files, &staged), move_installed(config.data_dir.path(), stage));
    committed.await.inspect_err(|_| _ = undo())?;
    Ok(totals)
}

/// In place, so that the file stays its owner's. This database is empty, but another may need the secret that
/// was there, so that is put aside.
fn keep_secret(path: &Path, secret: &str) -> io::Result<()> {
    match fs::read_to_string(path) {
        Ok(present) if present.trim() == secret => return Ok(()),
        Ok(_) => _ = fs::copy(path, path.with_added_extension("before-restore"))?,
        Err(_) => {}
    }
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    writeln!(file, "{secret}").and_then(|()| file.sync_all())
}

fn move_parts(from: &Path, to: &Path) -> io::Result<()> {
    for part in PARTS.into_iter().filter(|part| from.join(part).exists()) {
        // With no thread, what a server left there is nobody's.
        fs::remove_dir_all(to.join(part)).ok();
        fs::rename(from.join(part), to.join(part))?;
    }
    Ok(())
}

/// Entry by entry, since the folder itself may be a link. What is in the way holds no file.
fn move_installed(from: &Path, to: &Path) -> io::Result<()> {
    for (from, to) in INSTALLED.map(|name| (from.join(name), to.join(name))) {
        for entry in fs::read_dir(from).into_iter().flatten().collect::<io::Result<Vec<_>>>()? {
            fs::create_dir_all(&to)?;
            fs::remove_dir_all(to.join(entry.file_name())).ok();
            fs::rename(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn holds_files(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir()) || holds_files(&entry.path()))
}
