//! A model that runs in this process: fetched and loaded when first needed, and run on threads of its own.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OnceCell, oneshot};

use super::catalog::Listed;
use super::settings::MeaningSettings;
use super::trouble::Trouble;
use crate::HubSettings;
use crate::local::{Download, Hub};

type Load<M> = fn(&Path, usize) -> Result<M, brocket_embed::Error>;

pub(super) struct Local<M> {
    pub listed: &'static Listed,
    root: PathBuf,
    hub: HubSettings,
    load: Load<M>,
    model: OnceCell<Arc<M>>,
    trouble: Trouble,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    /// Someone waits for it, so it does not wait for a download or behind indexing.
    Now,
    /// It takes the processor time that nothing else wants.
    Idle,
}

impl<M: Send + Sync + 'static> Local<M> {
    pub fn new(listed: &'static Listed, settings: &MeaningSettings, load: Load<M>) -> Arc<Self> {
        let (root, hub) = (settings.folder.clone(), settings.hub.clone());
        Arc::new(Self { listed, root, hub, load, model: OnceCell::new(), trouble: Trouble::default() })
    }

    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        pace: Pace,
        work: impl FnOnce(&M) -> Result<T, brocket_embed::Error> + Send + 'static,
    ) -> Result<T, String> {
        let model = match self.model.get() {
            Some(model) => model.clone(),
            None => self.prepare(pace).await?,
        };
        let (done, outcome) = oneshot::channel();
        pace.threads()?.spawn(move || {
            if !done.is_closed() {
                drop(done.send(work(&model)));
            }
        });
        let outcome = outcome.await.map_err(|_| format!("The model {} crashed.", self.listed.name))?;
        outcome.map_err(|cause| format!("The model {} failed: {cause}.", self.listed.name))
    }

    /// The work is a task of its own, and so goes on when its caller stops waiting.
    async fn prepare(self: &Arc<Self>, pace: Pace) -> Result<Arc<M>, String> {
        self.trouble.while_fresh()?;
        let this = self.clone();
        let preparing =
            tokio::spawn(async move { this.model.get_or_try_init(|| this.fetch_and_load()).await.cloned() });
        let files = self.listed.files();
        let download = Download { root: &self.root, files: &files };
        if pace == Pace::Now && !download.is_complete() {
            let (name, have, size) = (self.listed.name, download.on_disk() / 1_000_000, download.size() / 1_000_000);
            let progress = || format!("The model {name} is being downloaded ({have} of {size} MB).");
            return Err(self.trouble.cause().unwrap_or_else(progress));
        }
        preparing.await.map_err(|cause| cause.to_string())?
    }

    async fn fetch_and_load(&self) -> Result<Arc<M>, String> {
        // Those who queued behind a failed attempt do not each make another.
        self.trouble.while_fresh()?;
        let (name, files) = (self.listed.name, self.listed.files());
        let download = Download { root: &self.root, files: &files };
        let (folder, load, most_tokens) = (download.folder(), self.load, self.listed.most_tokens);
        let attempt = async {
            if !download.is_complete() {
                tracing::info!(model = name, bytes = download.size(), "downloading a model for memory");
                let fetched = self.fetch(&download).await;
                fetched.map_err(|cause| format!("The model {name} could not be downloaded. {cause}"))?;
            }
            let loaded = tokio::task::spawn_blocking(move || load(&folder, most_tokens)).await;
            let loaded = loaded.map_err(|cause| cause.to_string())?;
            loaded
                .map_err(|cause| format!("The model {name} is damaged: {cause}. Delete its folder to fetch it again."))
        };
        self.trouble.watch(attempt.await).map(Arc::new)
    }

    async fn fetch(&self, download: &Download<'_>) -> Result<(), String> {
        let made = tokio::fs::create_dir_all(&self.root).await;
        made.map_err(|cause| format!("Cannot make {}: {cause}.", self.root.display()))?;
        // Replicas, and `brocket memory reindex`, may share the folder.
        let lock = self.root.join("lock");
        let locking = move || std::fs::File::create(lock).and_then(|file| file.lock().map(|()| file));
        let locked = tokio::task::spawn_blocking(locking).await.map_err(|cause| cause.to_string())?;
        let _held = locked.map_err(|cause| format!("Cannot write to {}: {cause}.", self.root.display()))?;
        let hub = Hub::new(&self.hub).map_err(|error| error.detail)?;
        download.run(&hub, &|_| ()).await.map_err(|error| error.detail)
    }
}

impl Pace {
    fn threads(self) -> Result<&'static ThreadPool, String> {
        static POOLS: [OnceLock<Result<ThreadPool, String>>; 2] = [OnceLock::new(), OnceLock::new()];
        let start = || {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let pool = ThreadPoolBuilder::new().num_threads(cores.min(8)).thread_name(|_| "embed".into());
            let pool = pool.panic_handler(drop).start_handler(move |_| {
                // On Linux this is the calling thread's own priority.
                if self == Self::Idle && rustix::process::nice(19).is_err() {
                    tracing::debug!("indexing runs at the usual priority");
                }
            });
            pool.build().map_err(|cause| format!("No thread could be started for embeddings: {cause}."))
        };
        POOLS[self as usize].get_or_init(start).as_ref().map_err(String::clone)
    }
}
