//! `web_fetch`: a URL's content as text, a page at a time.

mod download;
mod kept;
mod pages;
mod readable;

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::id::ThreadId;
use brocket_protocol::web::{FetchRequest, FetchedPage};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use url::Url;

pub(crate) use self::kept::Kept;
use crate::Shared;
use crate::egress::Visit;

/// Each holds its download in memory. Further ones wait.
static AT_ONCE: Semaphore = Semaphore::const_new(16);
/// For the wait, the download and the conversion together. The runtime waits a little longer.
const PATIENCE: Duration = Duration::from_secs(110);

struct Document {
    /// The URL that answered.
    url: Url,
    via: Vec<Url>,
    title: String,
    text: String,
}

/// The error is for the model.
pub(crate) async fn page(shared: &Arc<Shared>, thread: ThreadId, request: FetchRequest) -> Result<FetchedPage, String> {
    let (url, visit) = (download::first_url(&request.url)?, Visit::new(shared, &thread, &request.egress));
    // The first page is always fresh.
    let known = shared.fetched.get(&thread, &url).filter(|_| request.page > 1);
    let is_new = known.is_none();
    let document = match known {
        Some(document) => document,
        None => {
            let late = |_| "The server is too busy with other pages. Try again later.".to_owned();
            Arc::new(timeout(PATIENCE, read(shared, &visit, url)).await.map_err(late)??)
        }
    };
    // A policy may have been narrowed since the download began.
    document.via.iter().chain([&document.url]).try_for_each(|url| visit.admit(url))?;
    let pages = pages::split(&document.text, request.page_bytes);
    if is_new && pages.len() > 1 {
        shared.fetched.keep(&thread, &document);
    }
    let text = request.page.checked_sub(1).and_then(|place| pages.get(place));
    Ok(FetchedPage {
        text: text
            .ok_or_else(|| format!("There is no page {}: the last is {}.", request.page, pages.len()))?
            .to_string(),
        url: document.url.to_string(),
        via: document.via.iter().map(Url::to_string).collect(),
        title: document.title.clone(),
        pages: pages.len(),
    })
}

async fn read(shared: &Shared, visit: &Visit<'_>, url: Url) -> Result<Document, String> {
    let _turn = AT_ONCE.acquire().await;
    readable::document(shared, download::follow(visit, url).await?).await
}
