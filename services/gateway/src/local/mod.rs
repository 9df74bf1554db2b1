//! A model with no key: a GGUF file, downloaded if need be, behind a `llama-server` that this process looks after.

mod choice;
mod download;
mod hub;
mod pick;
mod server;
mod settings;
mod source;
mod supervise;

use std::path::PathBuf;
use std::sync::Arc;

use axum::http::StatusCode;
use brocket_protocol::gateway::ModelSource;
use brocket_protocol::local_model::{LocalModelStatus, LocalState, LocalSuggestion, StartLocalModel};
use brocket_protocol::model::{ApiKey, ModelConfig};
use brocket_service::{ApiError, random_token};
pub use hub::HubSettings;
use parking_lot::Mutex;
pub use settings::LocalSettings;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::choice::{Choice, check_file};
pub(crate) use self::download::Download;
pub(crate) use self::hub::{Hub, HubFile};
use self::source::Source;
use crate::Model;

/// What runs call it.
pub(crate) const LOCAL_NAME: &str = "local-model";
pub(crate) const APART: &str = "Brocket's services run apart here, and the others could not reach a model inside the \
                                gateway. Run `llama-server` as a service of its own, and add it as a llama.cpp model.";
const SUGGESTED: &str = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M";
const SUGGESTED_BYTES: u64 = 2_740_937_888;
const USUAL_WINDOW: u32 = 32_768;
const WINDOWS: std::ops::RangeInclusive<u32> = 2048..=1 << 21;

pub struct LocalModel {
    settings: LocalSettings,
    folder: PathBuf,
    /// Keeps the machine's other users, and web pages, out of the server.
    key: String,
    status: Mutex<Status>,
    /// Held through each change, so that two never mix.
    task: tokio::sync::Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
}

#[derive(Clone, Default)]
struct Status {
    choice: Option<Choice>,
    state: LocalState,
    downloaded: u64,
    port: u16,
    fault: Option<String>,
    log: Option<String>,
}

impl LocalModel {
    /// Reads what was chosen, and starts nothing. `None` where the settings name no folder.
    pub fn open(settings: LocalSettings) -> Option<Arc<Self>> {
        let folder = settings.folder.clone()?;
        let status = match Choice::read(&folder) {
            Ok(None) => Status::default(),
            Ok(choice) => Status { choice, state: LocalState::Stopped, ..Status::default() },
            Err(cause) => {
                let fault = format!("The note of the chosen model in {} cannot be read: {cause}.", folder.display());
                Status { fault: Some(fault), ..Status::default() }
            }
        };
        Some(Arc::new(Self { settings, folder, key: random_token(), status: status.into(), task: None.into() }))
    }

    /// Carries on with what the last process was doing.
    pub(crate) async fn resume(self: &Arc<Self>) {
        let choice = self.status.lock().choice.clone();
        if let Some(choice) = choice.filter(|choice| !choice.stopped) {
            *self.task.lock().await = Some(self.begin(choice));
        }
    }

    /// All that can be refused is refused here, while the model before it still runs.
    pub(crate) async fn start(self: &Arc<Self>, request: StartLocalModel) -> Result<(), ApiError> {
        let before = self.status.lock().choice.clone();
        let source = request.source.as_deref().map(str::trim).filter(|source| !source.is_empty());
        let source = source.or(before.as_ref().map(|before| before.source.as_str())).unwrap_or(SUGGESTED).to_owned();
        let same = before.filter(|before| before.source == source);
        let window = request.context_window.or(same.as_ref().map(|same| same.window)).unwrap_or(USUAL_WINDOW);
        if !WINDOWS.contains(&window) {
            let (least, most) = WINDOWS.into_inner();
            return Err(ApiError::unprocessable(format!("`context_window` must be from {least} to {most}.")));
        }
        let parsed = Source::parse(&source, self.settings.hub.endpoint()).map_err(ApiError::unprocessable)?;
        self.program().map_err(ApiError::conflict)?;
        let (file, parts) = match (parsed, same) {
            (Source::File(path), _) => check_file(&path).map(|()| (Some(path), Vec::new()))?,
            (Source::Hub(_), Some(same)) => (None, same.parts),
            (Source::Hub(source), None) => (None, Hub::new(&self.settings.hub)?.find(&source).await?),
        };
        let mut choice = Choice { source, file, parts, window, ..Choice::default() };
        std::fs::create_dir_all(&self.folder).map_err(|cause| self.unwritable(cause))?;
        choice.download(&self.folder).check_space()?;
        self.change(move |this| {
            choice.listed = this.status.lock().choice.as_ref().is_some_and(|before| before.listed);
            choice.write(&this.folder).map(|()| Some(choice))
        })
        .await
    }

    /// Ends the download or the server. The files stay.
    pub(crate) async fn stop(self: &Arc<Self>) -> Result<(), ApiError> {
        self.change(|this| {
            let choice = this.status.lock().choice.clone().map(|choice| Choice { stopped: true, ..choice });
            choice.map(|choice| choice.write(&this.folder).map(|()| choice)).transpose()
        })
        .await
    }

    /// A file of the user's own stays.
    pub(crate) async fn remove(self: &Arc<Self>) -> Result<(), ApiError> {
        if self.status.lock().choice.is_none() {
            return Err(ApiError::not_found("No model has been set up on this machine."));
        }
        self.change(|this| Choice::erase(&this.folder).map(|()| None)).await
    }

    /// As runs see it, once it has worked.
    pub(crate) fn model(&self) -> Option<Model> {
        let Status { choice, state, port, fault, log, .. } = self.status.lock().clone();
        let choice = choice.filter(|choice| choice.listed)?;
        let last_words = log.as_deref().and_then(|log| log.lines().last()).map(|line| format!(" It said: {line:.300}"));
        let fault = match state {
            LocalState::Starting | LocalState::Restarting | LocalState::Ready => None,
            LocalState::Downloading | LocalState::Checking => Some("is still being downloaded.".to_owned()),
            LocalState::Absent | LocalState::Stopped => Some("is not running. Start it in Settings.".to_owned()),
            LocalState::Failed => {
                Some(format!("failed. {}{}", fault.unwrap_or_default(), last_words.unwrap_or_default()))
            }
        };
        let traits = choice.traits.clone().unwrap_or_default();
        let config = ModelConfig {
            name: LOCAL_NAME.into(),
            model: choice.title(),
            provider: Some("llama-cpp".into()),
            base_url: format!("http://127.0.0.1:{port}/v1"),
            api_key: Some(ApiKey(self.key.clone())),
            // A CPU may take many minutes over a long prompt, and says nothing meanwhile.
            timeout: Some(1800.0),
            // The waits add up to two minutes, in which a server that has died can load again.
            max_retries: Some(8),
            context_window: Some(if choice.traits.is_some() { traits.window } else { choice.window }),
            max_concurrent: Some(traits.at_once.max(1)),
            supports_vision: traits.sees,
            supports_thinking: traits.thinks,
            ..ModelConfig::default()
        };
        Some(Model {
            display_name: Some(choice.title()),
            description: Some("Runs on this machine".into()),
            fault: fault.map(|fault| format!("The model on this machine {fault}")),
            ..Model::new(ModelSource::Local, config)
        })
    }

    pub(crate) fn describe(this: Option<&Self>) -> LocalModelStatus {
        let suggested =
            LocalSuggestion { source: SUGGESTED.into(), size: SUGGESTED_BYTES, context_window: USUAL_WINDOW };
        let Some(this) = this else {
            return LocalModelStatus { unavailable: Some(APART.into()), suggested, ..LocalModelStatus::default() };
        };
        let Status { choice, state, downloaded, fault, log, .. } = this.status.lock().clone();
        let download = choice.as_ref().map(|choice| choice.download(&this.folder));
        let on_disk = download.as_ref().map_or(0, download::Download::on_disk);
        LocalModelStatus {
            state,
            unavailable: None,
            install: this.program().err(),
            suggested,
            source: choice.as_ref().map(|choice| choice.source.clone()),
            title: choice.as_ref().map(Choice::title),
            context_window: choice
                .as_ref()
                .map(|choice| choice.traits.as_ref().map_or(choice.window, |traits| traits.window)),
            size: download.map_or(0, |download| download.size()),
            downloaded: if state == LocalState::Downloading { downloaded } else { on_disk },
            fault,
            log,
        }
    }

    /// Ends the task, and goes on with the choice that `decide` has noted. A client that hangs up cannot halve this.
    async fn change(
        self: &Arc<Self>,
        decide: impl FnOnce(&Self) -> std::io::Result<Option<Choice>> + Send + 'static,
    ) -> Result<(), ApiError> {
        let this = self.clone();
        let changing = tokio::spawn(async move {
            let mut task = this.task.lock().await;
            if let Some((stop, running)) = task.take() {
                stop.cancel();
                running.await.ok();
                this.status.lock().state = LocalState::Stopped;
            }
            match decide(&this)? {
                Some(choice) if !choice.stopped => *task = Some(this.begin(choice)),
                Some(choice) => this.reset(LocalState::Stopped, Some(choice)),
                None => {
                    if this.status.lock().choice.is_some() {
                        this.reset(LocalState::Absent, None);
                        download::delete_all_but(&this.folder, None).await?;
                    }
                }
            }
            Ok(())
        });
        changing.await.map_err(ApiError::internal)?.map_err(|cause| self.unwritable(cause))
    }

    fn begin(self: &Arc<Self>, choice: Choice) -> (CancellationToken, JoinHandle<()>) {
        let is_there = choice.download(&self.folder).is_complete();
        self.reset(if is_there { LocalState::Starting } else { LocalState::Downloading }, Some(choice.clone()));
        let stop = CancellationToken::new();
        (stop.clone(), tokio::spawn(self.clone().supervise(choice, stop)))
    }

    /// The port is chosen now, since a run may ask for the address before the server has been started.
    fn reset(&self, state: LocalState, choice: Option<Choice>) {
        let downloaded = choice.as_ref().map_or(0, |choice| choice.download(&self.folder).on_disk());
        let mut status = self.status.lock();
        let port = server::free_port(status.port).unwrap_or_default();
        *status = Status { choice, state, downloaded, port, fault: None, log: None };
    }

    /// An error says how to get it.
    fn program(&self) -> Result<PathBuf, String> {
        let configured = self.settings.server.as_deref();
        server::find_program(configured).ok_or_else(|| match configured {
            Some(path) => format!("`local_model.server` in config.yaml names {}, which is no program.", path.display()),
            None => "This needs `llama-server`, from llama.cpp. Install it with `brew install llama.cpp` or \
                     `conda install -c conda-forge llama.cpp`, or unpack a build from \
                     github.com/ggml-org/llama.cpp/releases. Put it on Brocket's PATH, or name it as \
                     `local_model.server` in config.yaml."
                .to_owned(),
        })
    }

    fn unwritable(&self, cause: std::io::Error) -> ApiError {
        ApiError::new(StatusCode::INSUFFICIENT_STORAGE, format!("Cannot write to {}: {cause}.", self.folder.display()))
    }
}
