//! Writes a backup, while the server runs or not.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use brocket_gateway::key_context;
use brocket_service::Secret;
use brocket_store::dump::{Cell, Dump, Rows};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::pack::Packer;
use super::{DATABASE, END, FILES, FORMAT, INSTALLED, MANIFEST, Manifest, OBJECTS, PARTS, SECRET, Totals};
use crate::cli::ArchiveArgs;
use crate::config::{Config, WorkingFolder};
use crate::terminal::{note, spinner};

pub async fn run(args: &ArchiveArgs) -> Result<()> {
    let config = Config::load(&args.places, WorkingFolder::Read)?;
    let folder = config.data_dir.path();
    ensure!(
        folder.join(FILES).is_dir() && config.default_database().is_none_or(|file| file.exists()),
        "No server has kept its data in {}. Give the server's --data-dir, and its BROCKET_DATABASE_URL if it has one.",
        folder.display()
    );
    let Some(path) = args.path() else {
        ensure!(!io::stdout().is_terminal(), "A backup cannot go to a terminal. Add `> FILE`, or name a file.");
        note!("Saved {}.", write(&config, io::stdout().lock()).await?);
        return Ok(());
    };
    let taken = || format!("{} exists already, and a backup overwrites nothing. Choose another name.", path.display());
    ensure!(path.symlink_metadata().is_err(), taken());
    // It gets its name once it is whole. Only its owner can read it, as it holds the secret.
    let beside = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new().prefix(".brocket-backup-").tempfile_in(beside);
    let draft = draft.with_context(|| format!("Cannot write in {}", beside.display()))?;
    let totals = write(&config, draft.as_file()).await?;
    draft.as_file().sync_all().context("Cannot write the backup")?;
    match draft.persist_noclobber(path) {
        Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => bail!(taken()),
        kept => kept.with_context(|| format!("Cannot write {}", path.display()))?,
    };
    note!("Saved {totals} in {}. It holds the server's secret, so keep it private.", path.display());
    Ok(())
}

async fn write(config: &Config, target: impl Write) -> Result<Totals> {
    let secret = config.secret_text()?;
    let files = config.data_dir.path().join(FILES);
    // The manager removes no snapshot's content while this lock is held, and goes on taking new ones.
    let pin = File::open(files.join(OBJECTS)).and_then(|objects| objects.lock_shared().map(|()| objects));
    let _pin = pin.with_context(|| format!("Cannot read {}", files.display()))?;
    let (url, database) = config.database_url()?;
    let dump = Dump::begin(&url).await.with_context(|| format!("Cannot read the database {database}"))?;

    let spinner = spinner("Saving the database");
    let mut packer = Packer::new(GzEncoder::new(BufWriter::new(target), Compression::fast()));
    let manifest = Manifest { format: FORMAT, version: env!("CARGO_PKG_VERSION").into(), schema: dump.schema() };
    let written = async {
        packer.add(MANIFEST, &serde_json::to_vec(&manifest)?)?;
        packer.add(SECRET, secret.as_bytes())?;
        // Rows go first: whatever file or snapshot they name was there before they were.
        let mut batches = 0..;
        let (opener, mut opened) = (Secret::new(secret.as_bytes()), Vec::new());
        dump.read(|rows| {
            opened.extend(try_keys(&opener, rows));
            packer.totals.count_rows(rows);
            let name = format!("{DATABASE}/{:06}.json", batches.next().unwrap_or_default());
            anyhow::Ok(packer.add(&name, &serde_json::to_vec(rows)?)?)
        })
        .await?;
        // One is proof enough: others may be left from an earlier secret.
        ensure!(
            opened.is_empty() || opened.contains(&true),
            "this secret opens none of the saved model keys. Give the backup the server's BROCKET_SECRET or \
             BROCKET_SECRET_FILE. If the server cannot read the keys either, enter them again in Settings"
        );
        spinner.set_message("Saving the threads' files");
        let folder = File::open(&files)?;
        for part in PARTS {
            packer.add_tree(&folder, &Path::new(FILES).join(part))?;
        }
        for name in INSTALLED.into_iter().filter(|name| config.data_dir.path().join(name).is_dir()) {
            packer.add_folder(&File::open(config.data_dir.path().join(name))?, Path::new(name))?;
        }
        let totals = packer.totals;
        packer.add(END, &serde_json::to_vec(&totals)?)?;
        packer.finish()?.finish()?.flush()?;
        anyhow::Ok(totals)
    };
    let totals = written.await;
    spinner.finish_and_clear();
    totals.context("The backup failed")
}

/// For each model key among the rows, whether the secret opens it.
fn try_keys(secret: &Secret, rows: &Rows) -> Vec<bool> {
    if rows.table != "models" {
        return Vec::new();
    }
    let tried = rows.rows.iter().filter_map(|row| {
        let text = |column: &str| match row.get(rows.columns.iter().position(|name| name == column)?)? {
            Cell::Text(text) => Some(text.as_str()),
            _ => None,
        };
        Some(secret.unseal(&key_context(text("name")?, text("base_url")?), text("sealed_key")?).is_some())
    });
    tried.collect()
}
