//! Long documents, held for a while so that their later pages need no download and fit the first.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::id::ThreadId;
use parking_lot::Mutex;
use url::Url;

use super::Document;

const MOST_BYTES: usize = 32 << 20;
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);

/// The newest first. One thread never gets what another downloaded.
#[derive(Default)]
pub(crate) struct Kept(Arc<Mutex<VecDeque<Download>>>);

type Download = (ThreadId, Arc<Document>);

impl Kept {
    pub(super) fn get(&self, thread: &ThreadId, url: &Url) -> Option<Arc<Document>> {
        let is_it = |document: &Document| document.url == *url || document.via.contains(url);
        self.0.lock().iter().find(|(owner, it)| owner == thread && is_it(it)).map(|(_, it)| it.clone())
    }

    pub(super) fn keep(&self, thread: &ThreadId, document: &Arc<Document>) {
        let (mut kept, mut bytes) = (self.0.lock(), 0);
        kept.retain(|(owner, it)| owner != thread || it.url != document.url);
        kept.push_front((thread.clone(), document.clone()));
        kept.retain(|(_, it)| {
            bytes += it.text.len();
            bytes <= MOST_BYTES
        });
        let (all, this) = (self.0.clone(), Arc::downgrade(document));
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            all.lock().retain(|(_, it)| Arc::as_ptr(it) != this.as_ptr());
        });
    }
}
