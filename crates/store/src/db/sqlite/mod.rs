//! SQLite: a few readers, and one writer that commits everything waiting for it at once.
//!
//! Each is a thread that calls SQLite itself. Through sqlx, every statement would go to another thread and back, and a
//! connection would return to its pool only once its task had had its turn among all the others.

mod connection;
mod reserve;

use std::path::Path;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

use sqlx::migrate::Migrator;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{Connection as _, SqliteConnection};
use tokio::sync::oneshot;

use self::connection::Connection;
pub(crate) use self::connection::Values;
use self::reserve::Reserve;
use super::{Row, Statement, Write, Written};
use crate::StoreError;

pub(super) static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/sqlite");
const MOST_WRITES_A_COMMIT: usize = 256;
const LOG_PAGES: i32 = 1000;
const READERS: usize = 4;

type Job<In, Out> = (In, oneshot::Sender<Result<Out, StoreError>>);

#[derive(Clone)]
pub(super) struct Sqlite {
    readers: flume::Sender<Job<Statement, Vec<Row>>>,
    writer: flume::Sender<Job<Write, Written>>,
}

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        // Closing the last connection would fold the log into the file, which the start need not wait for.
        let (migrator, mut connection) = (migrated(path).await?, Connection::for_writing(path)?);
        migrator.close().await?;
        let ((readers, reads), (writer, writes)) = (flume::unbounded(), flume::unbounded());
        let (reserve, log_pages) = (Reserve::beside(path), connection.watch_log()?);
        start("sqlite-writer", move || write_all(&connection, &writes, reserve, &log_pages))?;
        for _ in 0..READERS {
            let (connection, reads) = (Connection::for_reading(path)?, reads.clone());
            start("sqlite-reader", move || read_all(&connection, &reads))?;
        }
        Ok(Self { readers, writer })
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        ask(&self.readers, statement).await
    }

    pub async fn write(&self, write: Write) -> Result<Written, StoreError> {
        ask(&self.writer, write).await
    }
}

fn start(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), StoreError> {
    let started = thread::Builder::new().name(name.into()).spawn(work);
    started.map(drop).map_err(|cause| StoreError::Failed(format!("its threads cannot start: {cause}")))
}

async fn ask<In, Out>(queue: &flume::Sender<Job<In, Out>>, question: In) -> Result<Out, StoreError> {
    let closed = || StoreError::Unavailable("it has been closed".into());
    let (answer, answered) = oneshot::channel();
    queue.send((question, answer)).map_err(|_| closed())?;
    answered.await.map_err(|_| closed())?
}

/// sqlx does not lock SQLite while it migrates, and services that share the file start together.
async fn migrated(path: &Path) -> Result<SqliteConnection, StoreError> {
    let lock_path = path.with_added_extension("lock");
    let lock = tokio::task::spawn_blocking(move || {
        let file = std::fs::File::create(lock_path)?;
        file.lock().map(|()| file)
    });
    let lock = lock.await.map_err(std::io::Error::other).flatten();
    let _lock = lock.map_err(|cause| StoreError::Failed(format!("{} cannot be opened: {cause}", path.display())))?;
    let options =
        SqliteConnectOptions::new().filename(path).create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
    let mut connection = SqliteConnection::connect_with(&options).await?;
    MIGRATIONS.run_direct(None, &mut connection, false).await?;
    Ok(connection)
}

fn read_all(connection: &Connection, jobs: &flume::Receiver<Job<Statement, Vec<Row>>>) {
    for (statement, answer) in jobs.iter().filter(|(_, answer)| !answer.is_closed()) {
        answer.send(connection.rows(&statement)).ok();
    }
}

fn write_all(
    connection: &Connection,
    jobs: &flume::Receiver<Job<Write, Written>>,
    mut reserve: Reserve,
    log_pages: &AtomicI32,
) {
    while let Ok(first) = jobs.recv() {
        let mut batch: Vec<_> = [first].into_iter().chain(jobs.try_iter()).take(MOST_WRITES_A_COMMIT).collect();
        // A write that fails undoes its whole batch, so each is then made alone, for an answer of its own.
        if batch.len() > 1
            && let Ok(results) = commit(connection, &batch)
        {
            for ((_, answer), written) in batch.drain(..).zip(results) {
                answer.send(Ok(written)).ok();
            }
        }
        for job in batch {
            let result = commit(connection, std::slice::from_ref(&job)).map(|mut all| all.remove(0));
            if matches!(result, Err(StoreError::Full)) {
                reserve.give_up();
            }
            job.1.send(result).ok();
        }
        // SQLite would do it within the commit, whose answers would wait.
        if log_pages.swap(0, Ordering::Relaxed) >= LOG_PAGES {
            connection.fold_log();
        }
        reserve.renew();
    }
}

fn commit(connection: &Connection, jobs: &[Job<Write, Written>]) -> Result<Vec<Written>, StoreError> {
    let one = |(write, _): &Job<Write, Written>| {
        let mut written = Written::new();
        write.steps.iter().try_for_each(|step| step.keep(connection.rows(&step.statement)?, &mut written))?;
        Ok(written)
    };
    let all = || {
        connection.run("BEGIN IMMEDIATE")?;
        let results = jobs.iter().map(one).collect::<Result<_, StoreError>>()?;
        connection.run("COMMIT").map(|()| results)
    };
    // The rollback fails when SQLite has made it by itself.
    all().inspect_err(|_| _ = connection.run("ROLLBACK"))
}
