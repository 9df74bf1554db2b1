//! Everything of one user's, as a zip. `export.md` describes it, and goes in as its README.

use axum::body::Body;
use axum::http::{Method, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brocket_protocol::Object;
use brocket_protocol::account::AuditKind;
use brocket_protocol::files::Listing;
use brocket_protocol::id::UserId;
use brocket_protocol::skill::{Shelf, SkillCategory};
use brocket_service::{ApiError, request_id};
use brocket_store::dump::{Belongings, Cell};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::audit;
use super::zip_stream::ZipStream;
use crate::owned_thread::OwnedThread;
use crate::state::{App, store_failure};

const FOLDERS: [&str; 3] = ["uploads", "workspace", "outputs"];
const MOST_AT_ONCE: usize = 4;

static EXPORTS: Semaphore = Semaphore::const_new(MOST_AT_ONCE);

struct Export {
    app: App,
    owner: UserId,
    zip: ZipStream,
    left_out: String,
}

pub(crate) async fn begin(app: App, owner: UserId) -> Result<Body, ApiError> {
    let place = EXPORTS.try_acquire().map_err(|_| {
        let detail = format!("{MOST_AT_ONCE} exports are being downloaded. Try again when one has ended.");
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, detail)
    })?;
    // Before the reply begins, while a service that is away can still be named in it.
    let shelf: Shelf = app.sandboxes.call(Method::GET, &format!("/internal/users/{owner}/skills"), None::<&()>).await?;
    audit::record(&app.accounts.store, owner, AuditKind::Account, "Exported their data").await;
    let (zip, body) = ZipStream::open();
    request_id::spawn(async move {
        let _place = place;
        if let Err(error) = (Export { app, owner, zip, left_out: String::new() }).write(shelf).await {
            tracing::warn!(%error, "an export was cut short");
        }
    });
    Ok(body)
}

impl Export {
    async fn write(mut self, shelf: Shelf) -> Result<(), ApiError> {
        let belongings = self.app.accounts.store.belongings(self.owner);
        self.zip.copy("README.md", include_str!("export.md").into()).await?;
        for id in belongings.threads().await.map_err(store_failure)? {
            self.thread(OwnedThread { id, owner: self.owner }).await?;
        }
        self.zip.copy("skills/enabled.json", json!(shelf.chosen).to_string().into()).await?;
        let mut own: Vec<_> =
            shelf.skills.into_iter().filter(|skill| skill.category == SkillCategory::Custom).collect();
        own.dedup_by(|one, other| one.name == other.name);
        for skill in own {
            let archive = self.app.skills.export(&self.app, self.owner, &skill.name).await;
            self.add(&format!("skills/{}.skill", skill.name.replace('\\', "%5C")), archive).await?;
        }
        for table in belongings.exported_tables().await.map_err(store_failure)? {
            self.table(&belongings, table).await?;
        }
        if !self.left_out.is_empty() {
            self.zip.copy("LEFT OUT.txt", self.left_out.into()).await?;
        }
        self.zip.finish().await
    }

    async fn thread(&mut self, thread: OwnedThread) -> Result<(), ApiError> {
        let values = self.app.runtime.open(Method::GET, &thread.at_runtime("/values"), None::<&()>).await;
        self.add(&format!("threads/{}/thread.json", thread.id), values.map_err(Into::into)).await?;
        for folder in FOLDERS {
            let [list, pack] =
                ["folders", "zips"].map(|kind| thread.at_manager(&format!("/{kind}/mnt/user-data/{folder}")));
            let listing = self.app.sandboxes.call::<(), Listing>(Method::GET, &list, None).await;
            if !listing.is_ok_and(|listing| listing.entries.is_empty()) {
                let files = self.app.sandboxes.open(Method::GET, &pack, None::<&()>).await;
                self.add(&format!("threads/{}/{folder}.zip", thread.id), files.map_err(Into::into)).await?;
            }
        }
        Ok(())
    }

    /// One part that is refused for good must not keep a person from all the others.
    async fn add(&mut self, name: &str, content: Result<Body, ApiError>) -> Result<(), ApiError> {
        match content {
            Ok(body) => self.zip.copy(name, body).await,
            Err(passing) if passing.status == StatusCode::SERVICE_UNAVAILABLE => Err(passing),
            Err(refusal) => {
                self.left_out.extend([name, ": ", refusal.detail.as_str(), "\n"]);
                Ok(())
            }
        }
    }

    async fn table(&mut self, belongings: &Belongings, table: &'static str) -> Result<(), ApiError> {
        let (mut reader, mut has_begun) = (belongings.rows(table).await.map_err(store_failure)?, false);
        while let Some(batch) = reader.more().await.map_err(store_failure)? {
            if !std::mem::replace(&mut has_begun, true) {
                self.zip.begin(&format!("tables/{table}.jsonl"))?;
            }
            for row in batch.rows {
                let row: Object = batch.columns.iter().cloned().zip(row.into_iter().map(readable)).collect();
                self.zip.write(format!("{}\n", Value::Object(row)).as_bytes()).await?;
            }
        }
        Ok(())
    }
}

/// Most columns of bytes hold JSON.
fn readable(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::Null,
        Cell::Int(number) => number.into(),
        Cell::Text(text) => text.into(),
        Cell::Utf8 { utf8 } => serde_json::from_str(&utf8).unwrap_or_else(|_| utf8.into()),
        Cell::Bytes { bytes } => json!({"base64": STANDARD.encode(bytes)}),
    }
}
