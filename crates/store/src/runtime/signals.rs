//! Hints between the replicas that share a Postgres. One may be lost, so whoever waits also polls.

use std::collections::BTreeSet;
use std::time::Duration;

use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Store;

const CHANNEL: &str = "brocket_runtime";
/// A notification holds at most 8,000 bytes.
const WORDS_A_NOTIFICATION: usize = 150;
/// `NOTIFY` takes a lock that all commits with one share, so hints go out together and outside them.
const GATHER: Duration = Duration::from_millis(10);
const RECONNECT: Duration = Duration::from_millis(500);

/// Sends words of at most 48 bytes, without spaces, to the other replicas.
pub struct Signals {
    outgoing: mpsc::UnboundedSender<String>,
    _tasks: JoinSet<()>,
}

impl Signals {
    pub fn send(&self, word: String) {
        self.outgoing.send(word).ok();
    }
}

impl Store {
    /// `None` on SQLite, which has one replica.
    pub fn signals(&self, replica: &str, receive: impl Fn(&str) + Send + Sync + 'static) -> Option<Signals> {
        let pool = self.0.postgres()?;
        let (outgoing, words) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        tasks.spawn(notify(pool.clone(), replica.to_owned(), words));
        let (pool, replica) = (pool.clone(), replica.to_owned());
        tasks.spawn(async move {
            loop {
                if let Err(error) = listen(&pool, &replica, &receive).await {
                    tracing::debug!(%error, "not listening to the other replicas");
                }
                tokio::time::sleep(RECONNECT).await;
            }
        });
        Some(Signals { outgoing, _tasks: tasks })
    }
}

async fn notify(pool: PgPool, replica: String, mut words: mpsc::UnboundedReceiver<String>) {
    let mut waiting = Vec::new();
    while words.recv_many(&mut waiting, usize::MAX).await > 0 {
        let distinct: Vec<_> = waiting.drain(..).collect::<BTreeSet<_>>().into_iter().collect();
        for words in distinct.chunks(WORDS_A_NOTIFICATION) {
            let query = sqlx::query("SELECT pg_notify($1, $2)").bind(CHANNEL);
            if query.bind(format!("{replica} {}", words.join(" "))).execute(&pool).await.is_err() {
                break;
            }
        }
        tokio::time::sleep(GATHER).await;
    }
}

async fn listen(pool: &PgPool, replica: &str, receive: &(impl Fn(&str) + Sync)) -> sqlx::Result<()> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(CHANNEL).await?;
    loop {
        let notification = listener.recv().await?;
        let mut words = notification.payload().split(' ');
        if words.next() != Some(replica) {
            words.for_each(receive);
        }
    }
}
